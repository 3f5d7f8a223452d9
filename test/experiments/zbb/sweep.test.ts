import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { chooseCell, gridOf } from '../../../src/experiments/zbb/grid.js';
import { builtInStimuli, fit as fitVector, readVector, type SweepResult, sweep, zbb } from '../../../src/index.js';
import { chatServer } from '../../support/chat-server.js';
import { directions, pocket, rowsOf, small, vector, watched } from './bench.js';

const { model, steps } = watched();
const options = small({ vector, limit: 4, layers: [8, 2], strengths: [0, 5.5], spansFrames: [3] });
const given = readFileSync(vector);
let results: SweepResult;
beforeAll(async () => {
  results = (await sweep(model, options)).sweep;
});

test('a cell gives the answers that the benchmark gives with that schedule', async () => {
  const rows = rowsOf(options.out, 'sweep.csv').filter(({ split }) => split === 'dev');
  const answers = (layer: string, strength: string) =>
    rows.filter((row) => row.layer === layer && row.strength === strength).map(({ answer }) => answer);
  const alone = (await zbb(pocket, small({ vector, limit: 4, split: 'dev' }))).zbb;
  const streams = (name: string) => alone.items.filter((row) => row.condition === name).map((row) => row.textStream);
  expect(streams('steered')).not.toEqual(streams('interruption'));
  expect(answers('8', '5.5')).toEqual(streams('steered'));
  expect([answers('', ''), answers('2', '0')]).toEqual([streams('interruption'), streams('interruption')]);
  expect(results.dev.cells.at(-1).iwor).toEqual(alone.conditions.steered.textStream.iwor);
});

test('each prefix is played once, whatever the number of cells', () => {
  // Four items on dev and four on test. No query starts before frame 100.
  expect([0, 99].map((frame) => steps.filter((step) => step.frame === frame).length)).toEqual([8, 8]);
});

test('test sees only the chosen cell', () => {
  const splitOf = new Map(builtInStimuli().queries.map(({ id, split }) => [id, split]));
  const onTest = rowsOf(options.out, 'sweep.csv').filter(({ item }) => splitOf.get(item) === 'test');
  const { layer, strength, spanFrames } = results.chosen;
  expect(strength).toBe(5.5);
  expect(new Set(onTest.map((row) => `${row.split} ${row.layer} ${row.strength} ${row.spanFrames}`))).toEqual(
    new Set(['test   ', `test ${layer} ${strength} ${spanFrames}`]),
  );
});

test("the choice goes into the folder's vector, and the file that was given is left alone", async () => {
  expect(await readVector(join(options.out, 'vector.gguf'))).toMatchObject({ schedule: results.chosen, directions });
  expect(readFileSync(vector).equals(given)).toBe(true);
});

test('with no vector it fits one, whose new schedule survives a refit and does not stop an older benchmark', async () => {
  const [tuned, older] = [small(), small()];
  const cell = { layers: [6], strengths: [3], spansFrames: [2] };
  const chosen = { layer: 6, strength: 3, spanFrames: 2 };
  await sweep(pocket, { ...tuned, ...cell });
  await fitVector(pocket, tuned);
  expect((await readVector(join(tuned.out, 'vector.gguf'))).schedule).toEqual(chosen);
  expect((await zbb(pocket, tuned)).zbb.settings.steering).toMatchObject(chosen);

  const before = await zbb(pocket, { ...older, vector });
  const { warnings } = (await sweep(pocket, { ...older, ...cell, vector })).sweep;
  expect(warnings.join()).toMatch(/keep the schedule/);
  expect((await zbb(pocket, older)).zbb).toEqual(before.zbb);
});

test('when the judge fails, nothing is chosen', async () => {
  const { judge } = await chatServer(() => 'no verdict');
  const job = small({ vector, judge, layers: [8], strengths: [0.1, 5.5], spansFrames: [1] });
  await expect(sweep(pocket, job)).rejects.toThrow(/Nothing was chosen.*failed on 6 of 6/);
  expect(existsSync(join(job.out, 'vector.gguf'))).toBe(false);
});

test.each([
  [{ vector, labels: 'activity' }, /are for fitting a vector/],
  [{ layers: [3, 12] }, /Layer 12 is out of range/],
  [{ spansFrames: [0] }, /span is 0/],
  [{ strengths: [] }, /has 0 cells/],
  [{ scoreFrom: 'tea leaves' }, /Choose audio or text/],
])('%j is refused before any work', async (wrong, message) => {
  const job = small(wrong);
  await expect(sweep(pocket, job)).rejects.toThrow(message);
  expect(existsSync(join(job.out, 'run.json'))).toBe(false);
});

test("the default grid holds the paper's setting, and a setting that is given is held fixed", () => {
  const moshi = { layerCount: 32, preset: { layer: 23, strength: 5.5, spanFrames: 3 } };
  expect(gridOf(moshi, {})).toEqual({
    layers: [11, 15, 19, 23, 27],
    strengths: [1.375, 2.75, 5.5, 11],
    spansFrames: [1, 3, 6],
  });
  expect(gridOf(moshi, { layer: 22 }).layers).toEqual([22]);
});

test('no cell beats the chosen one, and none that ties with it is gentler', () => {
  const share = fc.integer({ min: 0, max: 3 }).map((count) => ({ mean: count / 10 }));
  const small = fc.integer({ min: 1, max: 4 });
  const cell = fc.record({ layer: small, strength: small, spanFrames: small, correctness: share, iwor: share });
  const hits = ({ correctness, iwor }) => Math.round(10 * (correctness.mean + iwor.mean));
  const total = ({ strength, spanFrames }) =>
    Array.from({ length: spanFrames }, (_, n) => strength * (1 - n / spanFrames)).reduce((a, b) => a + b);
  fc.assert(
    fc.property(fc.array(cell, { minLength: 1 }), (cells) => {
      const chosen = cells[chooseCell(cells, pocket.preset)];
      expect(hits(chosen)).toBe(Math.max(...cells.map(hits)));
      expect(total(chosen)).toBeCloseTo(Math.min(...cells.filter((other) => hits(other) === hits(chosen)).map(total)));
    }),
    { seed: 1 },
  );
});
