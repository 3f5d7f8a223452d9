// What the terminal and the page both say about stored results.
import type { FitResult } from '../experiments/fit.js';
import type { Results } from '../experiments/results.js';
import type { Estimate } from '../experiments/statistics.js';
import { CONDITIONS, type Condition } from '../experiments/zbb/items.js';
import type { ConditionSummary, Scores } from '../experiments/zbb/summary.js';
import type { ZbbResult } from '../experiments/zbb/zbb.js';

export const CONDITION_TITLES: Record<Condition, string> = {
  'no-interruption': 'No interruption',
  interruption: 'Interruption',
  steered: 'Steered',
  'random-vector': 'Random vector',
  'reversed-vector': 'Reversed vector',
  muted: 'Muted',
};
const METRICS = [
  ['correctness', 'Correctness'],
  ['iwor', 'IWOR'],
] as const;

const fixed = (value: number | null): string => (value === null ? 'n/a' : value.toFixed(2));
const percent = (value: number): string => `${Math.round(100 * value)}%`;
const withError = ({ mean, standardError }: Estimate): string =>
  mean === null ? 'n/a' : `${fixed(mean)} ± ${fixed(standardError)}`;

function withInterval({ mean, interval }: Estimate, show: (value: number) => string): string {
  if (mean === null) return 'n/a';
  return `${show(mean)} (${interval ? interval.map(show).join(' to ') : 'no interval'})`;
}

export const conditionsOf = (zbb: ZbbResult): Condition[] =>
  CONDITIONS.filter((condition) => zbb.conditions[condition]);

type Row = [title: string, cellOf: (summary: ConditionSummary) => string];

/** A table with a column for each condition that was run. */
function byCondition(zbb: ZbbResult, rows: Row[]): string[][] {
  const conditions = conditionsOf(zbb);
  const summaries = conditions.flatMap((condition) => zbb.conditions[condition] ?? []);
  return [
    ['', ...conditions.map((condition) => CONDITION_TITLES[condition])],
    ...rows.map(([title, cellOf]) => [title, ...summaries.map(cellOf)]),
  ];
}

/** The paper's table 2, header first. */
export function scoreTable(zbb: ZbbResult): string[][] {
  return byCondition(zbb, [
    ...METRICS.map(([metric, title]): Row => [title, (summary) => withError(summary[metric])]),
    ['Speaking at onset', ({ speakingAtOnset }) => percent(speakingAtOnset)],
  ]);
}

/** Paired differences with their 95% intervals, header first. */
export function differenceTable({ drop, gain, recovered }: ZbbResult): string[][] {
  const columns: [string, Scores, (value: number) => string][] = [['Drop when interrupted', drop, fixed]];
  if (gain && recovered) columns.push(['Gain from steering', gain, fixed], ['Share recovered', recovered, percent]);
  return [
    ['', ...columns.map(([title]) => title)],
    ...METRICS.map(([metric, title]) => [
      title,
      ...columns.map(([, scores, show]) => withInterval(scores[metric], show)),
    ]),
  ];
}

/** How many items were odd, and what the text stream would have scored. Header first. */
export function checkTable(zbb: ZbbResult): string[][] {
  const counted = [
    ['silent', 'Said nothing'],
    ['neverStopped', 'Never stopped talking'],
    ['missing', 'Judge failed'],
    ['transcriptDisagrees', 'Transcript and text stream score differently'],
  ] as const;
  return byCondition(zbb, [
    ...counted.map(([name, title]): Row => [title, ({ counts }) => `${counts[name]} of ${counts.items}`]),
    ...METRICS.map(([metric, title]): Row => [`${title} of the text stream`, (s) => withError(s.textStream[metric])]),
  ]);
}

export function describeZbb({ model }: Results, zbb: ZbbResult): string {
  const { split, transcriber, judge, steering } = zbb.settings;
  const subjects = new Set(zbb.items.map(({ subject }) => subject)).size;
  return [
    `${model.name} (${model.precision} on ${model.device}): ${zbb.conditions.interruption.counts.items} ${split} queries`,
    ` about ${subjects} subject${subjects === 1 ? '' : 's'}, transcribed by ${transcriber}, judged by ${judge}.`,
    steering ? ` Steered at layer ${steering.layer}, strength ${steering.strength}, span ${steering.spanFrames}.` : '',
  ].join('');
}

/** How to read the tables, and why a value is missing. */
export function notesOn(zbb: ZbbResult): string[] {
  const scores = [...Object.values(zbb.conditions), zbb.drop, zbb.gain, zbb.recovered];
  const reasons = scores.flatMap((pair) => METRICS.flatMap(([metric]) => pair?.[metric].note ?? []));
  const { trigger } = zbb;
  return [
    '± is one standard error and brackets are 95% intervals, both clustered by subject.',
    trigger
      ? `The onset detector fired in ${trigger.fired} items, on average ${fixed(trigger.meanDelayFrames)} frames after the query began.`
      : 'There is no steered condition without a vector: pass --vector, or use `bargein study`.',
    ...[...new Set(reasons)].map((reason) => `Where a value is missing: ${reason}`),
  ];
}

export function describeFit({ settings, labels }: FitResult): string[] {
  const { logThresholds: thresholds, classes } = labels;
  const describeClass = (state: keyof typeof classes, talker: string): string =>
    `${classes[state].frames} ${state} frames, with the ${talker} talking in ${percent(classes[state].agreement)} of them.`;
  return [
    `From ${settings.conversations} turn-by-turn queries, labelled by ${labels.method}` +
      (thresholds
        ? ` over layers ${settings.labelLayers.join(' to ')} (log thresholds: generation ${fixed(thresholds.generation)}, perception ${fixed(thresholds.perception)}).`
        : '.'),
    describeClass('perceptive', 'user'),
    describeClass('generative', 'model'),
  ];
}
