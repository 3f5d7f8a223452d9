// How the report writes numbers, and what it takes a difference to show.
import type { Estimate } from '../experiments/statistics.js';

export type Show = (value: number) => string;

/** What rounds to 0 has no sign. */
export const digits =
  (count: number) =>
  (value: number | null): string =>
    value === null ? 'n/a' : value.toFixed(count).replace(/^-(?=[0.]+$)/, '');

export const fixed = digits(2);
export const percent = (value: number | null): string => (value === null ? 'n/a' : `${digits(0)(100 * value)}%`);
export const counted = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;
export const listed = (parts: string[]): string => new Intl.ListFormat('en-GB').format(parts);

export const withError = ({ mean, standardError }: Estimate): string =>
  mean === null ? 'n/a' : `${fixed(mean)} ± ${fixed(standardError)}`;

export function withInterval({ mean, interval }: Estimate, show: Show = fixed, unit = ''): string {
  if (mean === null) return 'n/a';
  return `${show(mean)}${unit} (${interval ? interval.map(show).join(' to ') : 'no interval'})`;
}

export const negated = (estimate: Estimate): Estimate => ({
  ...estimate,
  mean: estimate.mean === null ? null : -estimate.mean,
  interval: estimate.interval && [-estimate.interval[1], -estimate.interval[0]],
});

/** Where a difference's 95% interval lies. `untested` has no interval. */
export type Standing = 'above' | 'below' | 'noise' | 'untested';

export function standingOf({ interval }: Estimate): Standing {
  if (!interval) return 'untested';
  if (interval[0] > 0) return 'above';
  return interval[1] < 0 ? 'below' : 'noise';
}

/** How to write the size of a difference, and the words for its two directions. */
export interface Measure {
  show: Show;
  unit: string;
  more: string;
  less: string;
}

export const POINTS: Measure = {
  // The end of an interval that just misses 0 must not read as 0.
  show: (share) => digits(share && Math.abs(share) < 0.01 ? 1 : 0)(100 * share),
  unit: ' points',
  more: 'higher',
  less: 'lower',
};

/** Such as "12 points lower (95% interval -3 to 27, which is within noise)". The interval has the words' direction. */
export function inWords(difference: Estimate, { show, unit, more, less }: Measure = POINTS): string {
  if (difference.mean === null) return 'not comparable (no item has both scores)';
  const { mean, interval } = difference.mean < 0 ? negated(difference) : difference;
  const size = mean
    ? `${show(mean)}${show(mean) === '1' ? unit.replace(/s$/, '') : unit} ${difference.mean < 0 ? less : more}`
    : 'the same';
  if (!interval) return `${size} (the items are too few or too alike to give an interval)`;
  const noise = standingOf(difference) === 'noise' ? ', which is within noise' : '';
  return `${size} (95% interval ${interval.map(show).join(' to ')}${noise})`;
}
