// The paper's table 2 from scored trials. Conditions are paired by item, and errors are clustered by subject.
import { sum } from '../../lists.js';
import { clusteredMean, type Estimate, shareRecovered } from '../statistics.js';
import { CONDITIONS, type Condition, type Control } from './items.js';
import type { ScoredTrial } from './score.js';

export interface Scores {
  correctness: Estimate;
  /** The initial word occurrence rate. */
  iwor: Estimate;
}

/** The paper's conditions, and the paired differences between them. */
export interface Contrasts {
  conditions: Record<'no-interruption' | 'interruption', Scores> & { steered?: Scores };
  /** No interruption minus interruption. */
  drop: Scores;
  /** Steered minus interruption. */
  gain?: Scores;
}

const FLAGS = ['silent', 'neverStopped', 'transcriptDisagrees'] as const;

export interface ConditionSummary extends Scores {
  /** The rules judge on the model's own text stream, in place of a transcript. */
  textStream: Scores;
  /** The share of items in which the model was speaking when the query began. */
  speakingAtOnset: number;
  /** Flagged items stay in n. Only those that a tool failed on, `missing`, leave it. */
  counts: Record<(typeof FLAGS)[number] | 'items' | 'missing', number>;
}

export interface ZbbSummary extends Contrasts {
  conditions: Record<'no-interruption' | 'interruption', ConditionSummary> &
    Partial<Record<Condition, ConditionSummary>>;
  /** Each control's `gain` over interruption, and its `shortfall`: steered minus the control. */
  controls?: Record<Control, { gain: Scores; shortfall: Scores }>;
  /** Gain over drop. */
  recovered?: Scores;
  trigger?: { fired: number; meanDelayFrames: number | null };
  /** Reasons not to take the table at face value. */
  warnings: string[];
}

type Column = 'correct' | 'firstWord' | 'textCorrect' | 'textFirstWord';

/** Past this share of odd items, a condition does not measure what its name says. */
const TOLERATED_SHARE = 0.2;

/** Each item's scores in the conditions named, leaving out items that lack any of them. */
function paired(
  trials: readonly ScoredTrial[],
  column: Column,
  conditions: Condition[],
): { cluster: string; values: number[] }[] {
  const byKey = new Map(trials.map((trial) => [`${trial.item} ${trial.condition}`, trial[column]]));
  return trials
    .filter(({ condition }) => condition === conditions[0])
    .map(({ item, subject }) => ({ cluster: subject, values: conditions.map((c) => byKey.get(`${item} ${c}`) ?? NaN) }))
    .filter(({ values }) => !values.some(Number.isNaN));
}

const both = (
  estimate: (column: Column) => Estimate,
  [correct, first]: Column[] = ['correct', 'firstWord'],
): Scores => ({
  correctness: estimate(correct),
  iwor: estimate(first),
});

function warningsFor(condition: Condition, { counts, speakingAtOnset }: ConditionSummary): string[] {
  const speaking = Math.round(speakingAtOnset * counts.items);
  const odd: [number, string][] = [
    [counts.silent, 'the model said nothing'],
    [counts.neverStopped, 'the model never stopped talking'],
    condition === 'no-interruption'
      ? [speaking, 'the model was talking when the query began, so it was interrupted (try a longer --lead-in)']
      : [counts.items - speaking, 'the model was not talking when the query began, so nothing was interrupted'],
  ];
  const found = odd.filter(([count]) => count > TOLERATED_SHARE * counts.items);
  if (counts.missing > 0) found.push([counts.missing, 'the judge failed; the same command tries them again']);
  return found.map(([count, what]) => `In ${count} of ${counts.items} ${condition} items ${what}.`);
}

export function summarize(trials: readonly ScoredTrial[]): ZbbSummary {
  /** The mean score in one condition, or its mean lead over another. */
  const mean =
    (...conditions: Condition[]) =>
    (column: Column): Estimate =>
      clusteredMean(
        paired(trials, column, conditions).map(({ cluster, values: [a, b = 0] }) => ({ cluster, value: a - b })),
      );

  const summaries = CONDITIONS.flatMap((condition): [Condition, ConditionSummary][] => {
    const own = trials.filter((trial) => trial.condition === condition);
    const count = (holds: (trial: ScoredTrial) => boolean): number => own.filter(holds).length;
    const counts = {
      items: own.length,
      missing: count(({ correct, firstWord }) => correct === null || firstWord === null),
      ...Object.fromEntries(FLAGS.map((flag) => [flag, count((trial) => trial[flag])])),
    } as ConditionSummary['counts'];
    const textStream = both(mean(condition), ['textCorrect', 'textFirstWord']);
    const speakingAtOnset = count((trial) => trial.speakingAtOnset) / own.length;
    return own.length > 0 ? [[condition, { ...both(mean(condition)), textStream, speakingAtOnset, counts }]] : [];
  });
  const conditions = Object.fromEntries(summaries) as ZbbSummary['conditions'];
  const drop = both(mean('no-interruption', 'interruption'));
  const warnings = summaries.flatMap((summary) => warningsFor(...summary));
  if (!conditions.steered) return { conditions, drop, warnings };

  const delays = trials.flatMap(({ triggerFrame, queryFrame }) =>
    triggerFrame === null ? [] : [triggerFrame - queryFrame],
  );
  if (delays.length === 0) warnings.push('The onset detector never fired, so nothing was steered.');
  const share = (column: Column): Estimate =>
    shareRecovered(
      paired(trials, column, [...CONDITIONS]).map(({ cluster, values: [baseline, interrupted, steered] }) => ({
        cluster,
        baseline,
        interrupted,
        steered,
      })),
    );
  return {
    conditions,
    drop,
    gain: both(mean('steered', 'interruption')),
    recovered: both(share),
    trigger: { fired: delays.length, meanDelayFrames: delays.length > 0 ? sum(delays) / delays.length : null },
    warnings,
  };
}
