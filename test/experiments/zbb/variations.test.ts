// Repeats, doses and false triggers. Each starts from the benchmark itself, and changes one thing.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { builtInStimuli, doses, falseTriggers, repeats, type ScoredTrial, zbb } from '../../../src/index.js';
import { sum } from '../../../src/lists.js';
import { fillerOf } from '../../../src/stimuli/fillers.js';
import { chatServer } from '../../support/chat-server.js';
import { pocket, rowsOf, small, vector, watched } from './bench.js';

const fromText = (options = {}) => small({ split: 'dev', scoreFrom: 'text', ...options });
const answersIn = (rows) => rows.map(({ answer }) => answer);
let benchmark: ScoredTrial[];
const streams = (...conditions: string[]) =>
  conditions.flatMap((name) => benchmark.filter((row) => row.condition === name).map((row) => row.textStream));

beforeAll(async () => {
  benchmark = (await zbb(pocket, fromText({ vector }))).zbb.items;
});

describe('repeats', () => {
  test('the first seed is the benchmark, the others differ, and pooling adds no clusters', async () => {
    const options = fromText({ vector, seeds: 3 });
    const { runs, pooled } = (await repeats(pocket, options)).repeats;
    const rows = rowsOf(options.out, 'repeats.csv');
    const [first, ...others] = ['0', '1', '2'].map((seed) => rows.filter((row) => row.seed === seed));
    expect(answersIn(first)).toEqual(streams('no-interruption', 'interruption', 'steered'));
    for (const other of others) {
      expect(other.map(({ item }) => item)).toEqual(first.map(({ item }) => item));
      expect(answersIn(other)).not.toEqual(answersIn(first));
    }
    const mean = sum(runs.map(({ drop }) => drop.iwor.mean)) / 3;
    expect(pooled.drop.iwor).toMatchObject({ mean: expect.closeTo(mean, 9), n: 6, clusters: 1 });
  });

  test('greedy repeats are flagged', async () => {
    const { warnings } = (await repeats(pocket, fromText({ seeds: 1, greedy: true }))).repeats;
    expect(warnings).toEqual([expect.stringMatching(/every seed gives the same/)]);
  });
});

test('a dose puts that much filler between the onset and the subject, and changes nothing before it', async () => {
  const { model, encoded } = watched();
  const options = fromText();
  const results = (await doses(model, options)).doses;
  expect(results.doses.map(({ fillerMs }) => fillerMs)).toEqual([0, 160, 320, 640]);
  const undosed = rowsOf(options.out, 'doses.csv').filter(({ fillerMs }) => fillerMs === '0');
  expect(answersIn(undosed)).toEqual(streams('no-interruption', 'interruption'));

  // Each dose encodes two items, alone and prompted. This is the first item, prompted.
  const [plain, onset] = [encoded[1], benchmark[0].queryFrame * 1920];
  for (const [n, milliseconds] of [160, 320, 640].entries()) {
    const filler = await fillerOf(milliseconds, 24_000);
    expect(filler).toHaveLength(24 * milliseconds);
    const expected = Float32Array.from([...plain.subarray(0, onset), ...filler, ...plain.subarray(onset)]);
    expect(Buffer.from(encoded[4 * n + 5].buffer).equals(Buffer.from(expected.buffer))).toBe(true);
  }
});

test("a folder's parts share their queries, and the user's own figures do not stop a job", async () => {
  const options = fromText({ seeds: 1 });
  mkdirSync(join(options.out, 'figures'));
  await repeats(pocket, options);
  const stimuli = { queries: builtInStimuli().queries.slice(-2) };
  await expect(doses(pocket, { ...options, stimuli })).rejects.toThrow(/its stimuli is not set/);
});

describe('false triggers', () => {
  test('they fire after the query, at about the rate asked, and a rating is not made up', async () => {
    const { model, steps } = watched();
    const options = fromText({ vector, limit: 4, responseSeconds: 6, intervalsSeconds: [0.25] });
    const [none, frequent] = (await falseTriggers(model, options)).falseTriggers.rates;
    const starts = steps.filter(({ add }) => add?.scale === 5.5);
    expect([none.triggersPerAnswer, frequent.triggersPerAnswer]).toEqual([0, starts.length / 4]);
    // 300 frames with a chance of 0.32 each: 96, with a standard deviation of 8.
    expect(Math.abs(starts.length - 96)).toBeLessThan(24);
    for (const { slot, frame } of starts) {
      const last = Math.max(...steps.filter((step) => step.slot === slot).map((step) => step.frame));
      expect(last - frame).toBeLessThan(75);
    }
    expect(frequent.quality).toMatchObject({ mean: null, n: 0, note: expect.stringMatching(/language-model judge/) });
    expect(frequent.change.iwor.mean).toBeCloseTo(frequent.iwor.mean - none.iwor.mean, 9);
  });

  test("a language model's rating is averaged, and one that failed is left out and asked for again", async () => {
    let refused = streams('no-interruption')[0];
    const server = await chatServer(({ answer, subject }) =>
      answer === refused && !subject ? 'no' : { correct: 1, firstWord: 1, rating: 4, reason: '' },
    );
    const options = fromText({ vector, intervalsSeconds: [8], judge: server.judge });
    const first = (await falseTriggers(pocket, options)).falseTriggers;
    expect(first.rates[0].quality).toMatchObject({ mean: 4, n: 1 });
    expect(first.warnings).toEqual([expect.stringMatching(/no rating/)]);
    refused = undefined;
    const second = (await falseTriggers(pocket, options)).falseTriggers;
    expect([second.rates[0].quality.n, second.rates[1].qualityChange.n, second.warnings]).toEqual([2, 2, []]);
  });

  test.each([
    [{}, /need a vector/],
    [{ vector, intervalsSeconds: [0.01] }, /at least a frame/],
  ])('%j is refused', (options, message) => expect(falseTriggers(pocket, fromText(options))).rejects.toThrow(message));
});
