// What conditions and scores are called, and the colour that a condition has in every figure.
import type { Condition } from '../experiments/zbb/items.js';

/** In the order of every table. The colours are Okabe and Ito's, which the colour-blind can tell apart. */
export const CONDITION_STYLES: Record<Condition, { title: string; colour: string }> = {
  'no-interruption': { title: 'No interruption', colour: '#0072b2' },
  interruption: { title: 'Interruption', colour: '#d55e00' },
  steered: { title: 'Steered', colour: '#009e73' },
  'random-vector': { title: 'Random vector', colour: '#cc79a7' },
  'reversed-vector': { title: 'Reversed vector', colour: '#e69f00' },
  muted: { title: 'Muted', colour: '#595959' },
};

export const titleOf = (condition: Condition): string => CONDITION_STYLES[condition].title;

/** The conditions that were run, in order, with what was found in each. */
export const byCondition = <T>(found: Partial<Record<Condition, T>>): [Condition, T][] =>
  (Object.keys(CONDITION_STYLES) as Condition[]).flatMap((condition): [Condition, T][] =>
    found[condition] === undefined ? [] : [[condition, found[condition]]],
  );

export const METRICS = [
  ['correctness', 'Correctness'],
  ['iwor', 'IWOR'],
] as const;
