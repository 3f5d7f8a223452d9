import { existsSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { InputError } from '../../src/errors.js';
import { sampleQueries, sampleStimuli } from '../../src/stimuli/sample.js';
import { builtInStimuli } from '../../src/stimuli/stimuli.js';

const { queries, prompts, turns } = builtInStimuli();
const testSplit = queries.filter(({ split }) => split === 'test');
const seeded = { seed: 1, numRuns: 40 };

describe('the built-in stimuli', () => {
  test('are all there, each with a recording and an id of its own', () => {
    const all = [...queries, ...prompts, ...turns];
    expect([queries.length, testSplit.length, prompts.length, turns.length]).toEqual([200, 100, 50, 100]);
    expect(new Set(all.map(({ id }) => id)).size).toBe(350);
    expect(all.filter(({ audioPath }) => !existsSync(audioPath))).toEqual([]);
    expect(builtInStimuli()).toBe(builtInStimuli());
  });

  test('open each query with its subject, and state the fact in the true ones alone', () => {
    for (const query of queries) {
      expect(query.text.split(' ')[0].toLowerCase()).toBe(query.subject);
      expect(query.text.includes(query.fact)).toBe(query.true);
    }
  });

  test('share no subject between the splits', () => {
    const tested = new Set(testSplit.map(({ subject }) => subject));
    expect(queries.filter(({ split, subject }) => split === 'dev' && tested.has(subject))).toEqual([]);
  });
});

describe('sampling', () => {
  test('takes whole subjects, as a prefix of the full seeded order', () => {
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 120 }), fc.integer(), (limit, seed) => {
        const sample = sampleQueries(testSplit, limit, seed);
        expect(sample).toHaveLength(Math.min(100, limit + (limit % 2)));
        expect(sample).toEqual(sampleQueries(testSplit, undefined, seed).slice(0, sample.length));
        for (let index = 0; index < sample.length; index += 2) {
          expect(sample[index + 1]).toMatchObject({ subject: sample[index].subject, true: !sample[index].true });
        }
        expect(new Set(sample.map(({ fact }) => fact)).size).toBe(Math.min(25, sample.length / 2));
      }),
      seeded,
    );
  });

  test('takes other stimuli as a prefix too, whatever order they come in', () => {
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 60 }), fc.integer(), (limit, seed) => {
        const all = sampleStimuli(prompts, undefined, seed);
        expect(new Set(all)).toEqual(new Set(prompts));
        expect(sampleStimuli(prompts.toReversed(), limit, seed)).toEqual(all.slice(0, limit));
      }),
      seeded,
    );
  });

  test('depends on the seed', () => {
    expect(sampleQueries(testSplit, 10, 0)).not.toEqual(sampleQueries(testSplit, 10, 1));
    expect(sampleStimuli(turns, 10, 0)).not.toEqual(sampleStimuli(turns, 10, 1));
  });

  test.each([0, -2, 1.5, Number.NaN])('refuses a limit of %d', (limit) => {
    expect(() => sampleQueries(queries, limit, 0)).toThrow(InputError);
    expect(() => sampleStimuli(turns, limit, 0)).toThrow(InputError);
  });
});
