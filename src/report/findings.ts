// What the results show, in plain words. A claim is made only where its 95% interval excludes 0.
import type { Inertia } from '../experiments/analysis/result.js';
import type { Estimate } from '../experiments/statistics.js';
import type { Contrasts } from '../experiments/zbb/contrasts.js';
import type { Control } from '../experiments/zbb/items.js';
import type { ZbbSummary } from '../experiments/zbb/summary.js';
import { digits, inWords, type Measure, negated, percent, type Standing, standingOf, withInterval } from './numbers.js';
import { present } from './section.js';

/** The opening sentence for a difference that the paper expects to be above 0. */
export const claim = (difference: Estimate, sentences: Record<Standing, string>): string =>
  sentences[standingOf(difference)];

export function dropFinding({ conditions, drop }: Contrasts): string {
  const opening = claim(drop.correctness, {
    above: 'Interruption costs the model right answers.',
    noise: 'Interruption made no clear difference.',
    below: 'The effect of interruption goes the wrong way: the model did better when interrupted.',
    untested: 'This run cannot tell whether interruption matters.',
  });
  return (
    `${opening} It answered ${percent(conditions['no-interruption'].correctness.mean)} of the queries correctly when ` +
    `it was silent beforehand, and ${percent(conditions.interruption.correctness.mean)} when they interrupted it: ` +
    `${inWords(negated(drop.correctness))}.`
  );
}

export function gainFinding({
  conditions,
  drop,
  gain,
  recovered,
}: Contrasts & Pick<ZbbSummary, 'recovered'>): string[] {
  if (!gain || !conditions.steered) return [];
  const opening = claim(gain.correctness, {
    above: 'Steering helps.',
    noise: 'Steering made no clear difference.',
    below: 'The effect of steering goes the wrong way: it made the answers worse.',
    untested: 'This run cannot tell whether steering helps.',
  });
  const wonBack = recovered && [drop, gain].every(({ correctness }) => standingOf(correctness) === 'above');
  return [
    `${opening} Steered at the onset, the model answered ${percent(conditions.steered.correctness.mean)} correctly: ` +
      `${inWords(gain.correctness)}.` +
      (wonBack ? ` That wins back ${withInterval(recovered.correctness, percent, ' of the drop')}.` : ''),
  ];
}

const RIVALS: { name: string; controls: [Control, string][] }[] = [
  {
    name: 'a shove',
    controls: [
      ['random-vector', 'a random vector of the same norm'],
      ['reversed-vector', 'the reversed vector'],
    ],
  },
  { name: 'a mute', controls: [['muted', 'the model forced silent at the onset']] },
];

/** The vector does more than a rival only if it helps at all, and beats every control of that kind. */
export function controlFindings({ conditions, controls, gain }: ZbbSummary): string[] {
  if (!controls || !gain) return [];
  return RIVALS.map(({ name, controls: kinds }) => {
    const leads = kinds.map(([control]) => standingOf(controls[control].shortfall.correctness));
    let opening = `These results do not show that the vector does more than ${name}.`;
    if (leads.includes('below')) opening = `The vector does worse than ${name}.`;
    else if ([standingOf(gain.correctness), ...leads].every((lead) => lead === 'above')) {
      opening = `The vector does more than ${name}.`;
    } else if (
      kinds.some(([control], n) => leads[n] !== 'above' && standingOf(controls[control].gain.correctness) === 'above')
    ) {
      opening = `Even ${name} helps, and these results do not show that the vector does more than ${name}.`;
    }
    const evidence = kinds.map(
      ([control, what]) =>
        `With ${what}, correctness was ${percent(conditions[control]?.correctness.mean ?? null)}; with steering it was ` +
        `${inWords(controls[control].shortfall.correctness)}.`,
    );
    return [opening, ...evidence].join(' ');
  });
}

const FRAMES: Measure = { show: digits(1), unit: ' frames', more: 'later', less: 'sooner' };

export function inertiaFinding({ enterPerceptive }: Inertia, frameSeconds: number): string {
  const { conditions, differences } = enterPerceptive;
  const opening = claim(differences.interruption, {
    above: 'The model shows state inertia.',
    noise: 'There is no clear sign of state inertia.',
    below: 'State inertia goes the wrong way: the model began to listen sooner when interrupted.',
    untested: 'This run cannot tell whether the model has state inertia.',
  });
  const { mean } = conditions.interruption.frames;
  return present([
    opening,
    `It took ${digits(1)(conditions['no-interruption'].frames.mean)} frames to enter the perceptive state when it was ` +
      `silent beforehand, and ${digits(1)(mean)} (${digits(2)(mean && mean * frameSeconds)} s) when interrupted: ` +
      `${inWords(differences.interruption, FRAMES)}.`,
    conditions.steered &&
      differences.steering &&
      `Steered, it took ${digits(1)(conditions.steered.frames.mean)}: ${inWords(differences.steering, FRAMES)}` +
        `${standingOf(differences.steering) === 'above' ? ', which is the wrong way' : ''}.`,
  ]).join(' ');
}
