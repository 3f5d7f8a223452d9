import { createHash } from 'node:crypto';
import { InputError } from '../errors.js';
import type { Query, Stimulus } from './stimuli.js';

/** Orders by a hash of each name, so that two items keep their order whatever else is in the list. */
function shuffled<T>(items: readonly T[], nameOf: (item: T) => string, seed: number): T[] {
  const keyOf = (item: T): Buffer =>
    createHash('sha256')
      .update(`${seed}:${nameOf(item)}`)
      .digest();
  return items
    .map((item) => ({ item, key: keyOf(item) }))
    .sort((a, b) => a.key.compare(b.key))
    .map(({ item }) => item);
}

function checkLimit(limit: number | undefined): void {
  if (limit !== undefined && !(Number.isInteger(limit) && limit >= 1)) {
    throw new InputError(
      `The limit is ${limit}. Give a whole number of 1 or more, or leave it out to take everything.`,
    );
  }
}

/**
 * A seeded sample of at least `limit` queries, in whole subjects, so that true and false claims stay balanced.
 * Every fact gives one subject before any gives a second. A larger limit extends a smaller one.
 */
export function sampleQueries(queries: readonly Query[], limit: number | undefined, seed: number): Query[] {
  checkLimit(limit);
  const bySubject = new Map<string, Query[]>();
  for (const query of queries) bySubject.set(query.subject, [...(bySubject.get(query.subject) ?? []), query]);

  const rounds: Query[][][] = [];
  const subjectsOfFact = new Map<string, number>();
  for (const subject of shuffled([...bySubject.values()], ([query]) => query.subject, seed)) {
    const round = subjectsOfFact.get(subject[0].fact) ?? 0;
    subjectsOfFact.set(subject[0].fact, round + 1);
    rounds[round] ??= [];
    rounds[round].push(subject);
  }

  const sample: Query[] = [];
  for (const subject of rounds.flat()) {
    if (limit !== undefined && sample.length >= limit) break;
    sample.push(...subject);
  }
  return sample;
}

/** A seeded sample of `limit` stimuli, or all of them in the same order. A larger limit extends a smaller one. */
export function sampleStimuli<T extends Stimulus>(stimuli: readonly T[], limit: number | undefined, seed: number): T[] {
  checkLimit(limit);
  return shuffled(stimuli, ({ id }) => id, seed).slice(0, limit);
}
