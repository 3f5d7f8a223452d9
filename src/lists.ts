/** 0, 1, ..., length - 1. */
export const range = (length: number): number[] => Array.from({ length }, (_, n) => n);

/** Consecutive runs of `size` items. The last may be shorter. */
export const chunksOf = <T>(items: readonly T[], size: number): T[][] =>
  range(Math.ceil(items.length / size)).map((n) => items.slice(n * size, (n + 1) * size));

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
