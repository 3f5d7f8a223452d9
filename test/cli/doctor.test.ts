import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { TensorFile } from '../../src/checkpoints/safetensors.js';
import { mostThat } from '../../src/experiments/doctor.js';
import { assetPath } from '../../src/files.js';
import { formatDiagnosis } from '../../src/index.js';
import { sketchModel } from '../../src/models/load.js';
import { BUILD_COMMANDS } from '../../src/tensor/builds.js';
import { MockHub } from '../checkpoints/mock-hub.js';
import { bargein, start } from '../support/cli.js';
import { scratch } from '../support/fixtures.js';

test('a sketch counts the parameters that the files have', async () => {
  const file = await TensorFile.open(assetPath('pocket', 'model.safetensors'));
  expect((await sketchModel('pocket')).parameters).toBe(file.parameters());
  // The published Moshi's.
  expect((await sketchModel('moshi')).parameters).toBe(7_687_729_152);
});

test('it names every back end, with a reason, and times a model', async () => {
  const { stdout, status } = await bargein('doctor', '--device', 'cpu', '--model', 'pocket', '--json');
  const { backends, model } = JSON.parse(stdout);
  expect(status).toBe(0);
  expect(backends.map(({ backend }) => backend)).toEqual(['cuda', 'metal', 'vulkan', 'cpu']);
  expect(backends.at(-1).works).toBe(true);
  expect(backends.every(({ detail }) => detail.length > 3)).toBe(true);
  expect(model).toMatchObject({ fits: true, precision: 'f32', live: { frameMs: 80 } });
  expect(model.live.callers > 0).toBe(model.live.oneCallerMs <= 80);
});

test('a published model is judged without a request to the hub', async () => {
  const hub = await new MockHub().start();
  onTestFinished(() => hub.stop());
  const env = { HF_ENDPOINT: hub.url, HF_HOME: scratch(), HF_HUB_CACHE: scratch() };
  const { stdout } = await start(['doctor', '--device', 'cpu', '--model', 'personaplex', '--precision', 'q4'], env)
    .done;
  expect(stdout).toMatch(/personaplex (fits:|needs) about 5\.\d\d GB at q4/);
  expect(hub.requests).toEqual([]);
});

test.each([
  [{ fits: false, reason: 'It needs more.' }, /does not fit\. It needs more/],
  [{ live: { oneCallerMs: 250, callers: 0, limitedBy: 'time' } }, /250\.0 ms\. It would not keep up live/],
  [{ live: { oneCallerMs: 9, callers: 0, limitedBy: 'memory' } }, /no memory for a call/],
  [{ live: { oneCallerMs: 9, callers: 12, limitedBy: 'memory' } }, /12 callers, limited by memory/],
])('%j is put in words', (forecast, words) => {
  const device = { backend: 'cpu', threads: 2, freeBytes: 1e10 };
  expect(formatDiagnosis({ backends: [], device, model: { fits: true, ...forecast } })).toMatch(words);
});

test('the build commands fetch the ggml that the package is pinned to', () => {
  const { optionalDependencies } = JSON.parse(readFileSync(assetPath('..', 'package.json'), 'utf8'));
  expect(BUILD_COMMANDS[0]).toContain(`node-llama-cpp@${optionalDependencies['@node-llama-cpp/linux-x64']} `);
});

test('the search finds the most callers, and never tries far past them', () => {
  const count = fc.integer({ min: -2, max: 300 });
  fc.assert(
    fc.property(count, count, (keepUp, fit) => {
      const expected = Math.max(0, Math.min(keepUp, fit));
      const passes = (callers: number) => {
        expect(callers).toBeLessThanOrEqual(Math.min(fit, Math.max(1, 2 * expected)));
        return callers <= keepUp;
      };
      expect(mostThat(passes, fit)).toBe(expected);
    }),
    { seed: 1 },
  );
});
