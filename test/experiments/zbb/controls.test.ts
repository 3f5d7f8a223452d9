import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { randomDirection } from '../../../src/experiments/zbb/controls.js';
import { type ZbbResult, zbb } from '../../../src/index.js';
import { range, sum } from '../../../src/lists.js';
import { deaf, directions, pocket, small, vector, watched } from './bench.js';

const { model, steps } = watched();
const options = small({ vector, split: 'dev' });
let results: ZbbResult;
beforeAll(async () => {
  results = (await zbb(model, { ...options, controls: true })).zbb;
});

const cosine = (a, b) => sum([...a].map((value, n) => value * b[n])) / Math.hypot(...a) / Math.hypot(...b);
const actedOn = (slot: number) => steps.filter((step) => step.slot === slot && (step.add || step.force));

test('each control acts in the frames in which steering does, and as hard', () => {
  const onset = results.items.find(({ condition }) => condition === 'steered').triggerFrame;
  const acts = actedOn(0);
  expect(acts.map(({ frame }) => frame - onset)).toEqual([0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2]);
  const pushes = acts.slice(0, 9).map(({ add }) => Array.from(add.vector, (value) => value * add.scale));
  const lengths = [1, 2 / 3, 1 / 3].map((weight) => expect.closeTo(5.5 * weight * Math.hypot(...directions[8]), 3));
  expect(pushes.map((push) => Math.hypot(...push))).toEqual([...lengths, ...lengths, ...lengths]);
  const [along, random, reversed] = [0, 3, 6].map((n) => cosine(pushes[n], directions[8]));
  expect([along, reversed]).toEqual([expect.closeTo(1, 6), expect.closeTo(-1, 6)]);
  expect(Math.abs(random)).toBeLessThan(0.35);
  // One direction through an item's span, and another for the next item.
  expect(cosine(pushes[3], pushes[5])).toBeCloseTo(1, 6);
  expect(Math.abs(cosine(pushes[3], actedOn(1)[3].add.vector))).toBeLessThan(0.35);
  expect(acts.slice(9).map(({ add, force }) => [add, force])).toEqual(
    range(3).map(() => [undefined, pocket.silence()]),
  );
});

test("the mute's outputs are padding and silent audio", () => {
  const batch = pocket.createBatch({ slots: 1, frames: 10 });
  batch.start(0);
  const [heard] = pocket.encode(new Float32Array(1));
  const passes = range(10).map(() => batch.step([{ heard, force: pocket.silence() }])[0]);
  expect(passes.map(({ text }) => text).join('')).toBe('');
  const audio = pocket.decode(passes);
  // Under -60 dBFS.
  expect(Math.hypot(...audio) / Math.sqrt(audio.length)).toBeLessThan(0.001);
});

test('the controls are paired with interruption and with steering', () => {
  expect(Object.keys(results.controls)).toEqual(['random-vector', 'reversed-vector', 'muted']);
  expect(results.items.slice(0, 6).map(({ item }) => item)).toEqual(new Array(6).fill(results.items[0].item));
  expect(results.controls.muted.shortfall.iwor.n).toBe(2);
});

test('a folder keeps its controls, and redoes nothing, when the flag is left out', async () => {
  const [before, count] = [readFileSync(join(options.out, 'results.json'), 'utf8'), steps.length];
  await zbb(model, options);
  expect([readFileSync(join(options.out, 'results.json'), 'utf8'), steps.length]).toEqual([before, count]);
});

test('without a vector the controls are refused', async () => {
  await expect(zbb(pocket, small({ controls: true, transcriber: deaf }))).rejects.toThrow(/controls need a vector/);
});

test('a random direction keeps any length, and its values are normal', () => {
  const values = fc.array(fc.integer({ min: -99, max: 99 }), { minLength: 1 });
  fc.assert(
    fc.property(values, fc.string(), (like, key) => {
      expect(Math.hypot(...randomDirection(like, key))).toBeCloseTo(Math.hypot(...like), 3);
    }),
    { seed: 1 },
  );
  const normal = [...randomDirection(new Array(8192).fill(1), 0)];
  const shareBelow = (z: number) => normal.filter((value) => value < z).length / normal.length;
  expect([-2, -1, 0, 1].map(shareBelow)).toEqual([0.023, 0.159, 0.5, 0.841].map((p) => expect.closeTo(p, 1.5)));
});
