import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import { choosePrecision } from '../../src/checkpoints/precision.js';
import { findLibraries } from '../../src/tensor/builds.js';
import { attention, concat, input, lookup, matmul, rmsNorm, topK } from '../../src/tensor/operations.js';
import { selectDevice } from '../../src/tensor/select.js';
import { CPU, scratch } from '../support/fixtures.js';

const { arena } = await selectDevice(CPU);
afterAll(() => arena.close());
afterEach(() => vi.unstubAllEnvs());

const zeros = (...shape: number[]) => input('f32', shape, () => new Float32Array(shape.reduce((a, b) => a * b)));

test.each([
  () => matmul(zeros(2, 3), zeros(4, 5)),
  () => zeros(2, 3).add(zeros(2)),
  () => zeros(2, 3).reshape(7),
  () => zeros(2, 3).slice(1, 2, 5),
  () => zeros(2, 3).split(1, 2),
  () => rmsNorm(zeros(2, 3).transpose(0, 1), 1e-5),
  () => concat(zeros(2, 3), zeros(3, 3), 1),
  () => lookup(zeros(2, 3), zeros(2)),
  () => topK(zeros(2, 3), 4),
  () => attention(zeros(1, 2, 1, 8), zeros(1, 2, 4, 4), zeros(1, 2, 4, 4)),
  () => zeros(1, 1, 1, 1, 1),
  () => input('f32', [3], () => [1, 2]),
])('what ggml would abort on throws: %s', (build) => {
  expect(() => arena.run(() => ({ result: build() }))).toThrow(/^Cannot|not a shape/);
});

describe.runIf(process.platform === 'linux')('a back end that loads and then aborts', () => {
  /** The CPU build, beside a CUDA library that notes each time that it is started. */
  function brokenBuild() {
    const [folder, prebuilt] = [scratch(), dirname(findLibraries('ggml-base')[0])];
    for (const file of readdirSync(prebuilt)) symlinkSync(join(prebuilt, file), join(folder, file));
    const log = join(folder, 'starts');
    const source = `#include <stdio.h>
      #include <stdlib.h>
      void *ggml_backend_init(void) {
        FILE *log = fopen(${JSON.stringify(log)}, "a"); fputc('x', log); fclose(log);
        fputs("CUDA error: no kernel image\\n", stderr); abort();
      }`;
    execFileSync('cc', ['-shared', '-fPIC', '-x', 'c', '-o', join(folder, 'libggml-cuda.so'), '-'], { input: source });
    vi.stubEnv('BARGEIN_GGML', folder);
    return () => readFileSync(log, 'utf8').length;
  }

  test('is passed over, and the answer is remembered', async () => {
    const starts = brokenBuild();
    for (const _ of ['tried', 'remembered']) {
      const device = await selectDevice();
      expect([device.backend, starts()]).toEqual(['cpu', 1]);
      expect(device.warnings).toEqual([expect.stringMatching(/GPU is not used.*no kernel image/)]);
      device.arena.close();
    }
  });

  test('is an error with its cause when it is asked for', async () => {
    brokenBuild();
    await expect(selectDevice({ device: 'cuda' })).rejects.toThrow(/cuda back end does not work.*no kernel image/);
  });
});

describe('the precision of a 7B model', () => {
  const moshi = { name: 'moshi', parameters: 7.69e9 };
  const device = (backend, gigabytes) => ({ backend, freeBytes: () => gigabytes * 1e9 });

  test.each([
    ['cpu', 64, 'q8'],
    ['cuda', 80, 'bf16'],
    ['cuda', 17, 'q8'],
  ])('on %s with %d GB is %s', (backend, gigabytes, precision) => {
    expect(choosePrecision(moshi, device(backend, gigabytes))).toBe(precision);
    expect(choosePrecision(moshi, device(backend, gigabytes), { batch: 1 })).toBe('q8');
  });

  test('never falls to q4 unasked, and says what would fit', () => {
    expect(() => choosePrecision(moshi, device('cuda', 8))).toThrow(
      /needs about 9\.\d+ GB at q8.*would fit: --precision q4/,
    );
    expect(() => choosePrecision(moshi, device('cpu', 20), { precision: 'f32' })).toThrow(
      /would fit: --precision bf16.*q8.*q4/,
    );
    expect(() => choosePrecision(moshi, device('cpu', 2))).toThrow(/Even q4 needs/);
  });
});
