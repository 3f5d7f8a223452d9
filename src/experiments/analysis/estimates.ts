// From each conversation's numbers to the means and intervals that the results hold.
import { both, type MeanAffinities } from '../../analysis/affinities.js';
import { rounded, transposed } from '../../analysis/tables.js';
import { clusteredMean, type Estimate } from '../statistics.js';
import type { Affinities, ByCondition, Differences } from './result.js';

/** Value n is in cluster `clusters[n]`. */
export function estimateOf(values: readonly number[], clusters: readonly string[]): Estimate {
  const estimate = clusteredMean(values.map((value, n) => ({ value, cluster: clusters[n] })));
  const { mean, standardError, interval } = estimate;
  return {
    ...estimate,
    mean: mean && rounded(mean),
    standardError: standardError && rounded(standardError),
    interval: interval && [rounded(interval[0]), rounded(interval[1])],
  };
}

/** An estimate for each column of [conversation][column]. */
export const columnEstimates = (rows: readonly number[][], clusters: readonly string[]): Estimate[] =>
  transposed(rows).map((column) => estimateOf(column, clusters));

export const roundedTable = (table: readonly number[][]): number[][] => table.map((row) => row.map(rounded));

export function describeAffinities(
  { maps, curves }: MeanAffinities,
  firstFrame: number,
  clusters: readonly string[],
): Affinities {
  return {
    firstFrame,
    conversations: curves.length,
    ...both((affinity) => roundedTable(maps[affinity])),
    curves: both((affinity) =>
      columnEstimates(
        curves.map((curve) => curve[affinity]),
        clusters,
      ),
    ),
  };
}

export function mapConditions<T, U>(values: ByCondition<T>, change: (value: T) => U): ByCondition<U> {
  const { 'no-interruption': alone, interruption, steered } = values;
  return { 'no-interruption': change(alone), interruption: change(interruption), steered: steered && change(steered) };
}

/** Each condition has a value for every item. */
export function differencesOf(values: ByCondition<number[]>, clusters: readonly string[]): Differences {
  const { 'no-interruption': alone, interruption, steered } = values;
  const lead = (a: number[], b: number[]): Estimate =>
    estimateOf(
      a.map((value, n) => value - b[n]),
      clusters,
    );
  return { interruption: lead(interruption, alone), steering: steered && lead(steered, interruption) };
}
