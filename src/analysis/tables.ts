// Small tables of numbers, as results store them.
import { range, sum } from '../lists.js';

/** To five significant digits: more than a figure shows, and a third of the JSON. */
export const rounded = (value: number): number => Number(value.toPrecision(5)) + 0;

export const transposed = <T>(rows: readonly ArrayLike<T>[]): T[][] =>
  range(rows[0]?.length ?? 0).map((column) => rows.map((row) => row[column]));

export const mean = (values: readonly number[]): number => sum(values) / values.length;

/** Combines tables of one shape, cell by cell. */
export const cellwise = (tables: readonly number[][][], combine: (cells: number[]) => number): number[][] =>
  transposed(tables).map((rows) => transposed(rows).map((cells) => combine(cells)));

/** The log of the mean of the exponentials, without underflow. */
export function logMeanExp(logs: readonly number[], weights: readonly number[] = logs.map(() => 1)): number {
  const peak = logs.reduce((most, value) => Math.max(most, value));
  return peak + Math.log(sum(logs.map((value, n) => weights[n] * Math.exp(value - peak))) / sum(weights));
}
