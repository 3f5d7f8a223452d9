// A trained transformer has a few activations in the thousands, and f16 ends at 65504. TEST_DEVICE adds a GPU.
import { describe, expect, test } from 'vitest';
import { loadModel } from '../../src/index.js';
import { range } from '../../src/lists.js';
import { AttentionCache, cacheTypeFor } from '../../src/nn/cache.js';
import { convertRows } from '../../src/tensor/convert.js';
import { input, matmul } from '../../src/tensor/operations.js';
import { realDevices } from '../support/devices.js';
import { largestGap } from '../support/fixtures.js';

describe.each(await realDevices())('on $backend', ({ arena, host, backend }) => {
  test.each(['f32', 'bf16', 'q8', 'q4'] as const)(
    'a product with %s weights takes 50,000 and gives millions',
    (type) => {
      const width = 1024;
      const weight = arena.allocate((declare) => declare(type, [256, width]));
      weight.upload(convertRows(host, { data: new Float32Array(weight.size).fill(1), type: 'f32', width }, type));
      const row = range(width).map((n) => (n === 7 ? 50_000 : n < 32 ? 0 : 1000));
      // One row, a few and many take different kernels.
      for (const rows of [1, 8, 100]) {
        const { y } = arena.run(() => ({
          y: matmul(
            input('f32', [rows, width], () => range(rows).flatMap(() => row)),
            weight,
          ),
        }));
        expect(largestGap(y, new Array(y.length).fill(1_042_000)), `${rows} rows`).toBeLessThan(10_000);
      }
    },
  );

  test.each([1, 4])('%i slots that attend evenly over a full context get the mean of its values', (slots) => {
    const [window, heads, headSize, value] = [3000, 2, 128, 100];
    const shape = { layers: 1, heads, headSize, type: cacheTypeFor('q8', backend), window, chunk: 1 };
    const cache = new AttentionCache(arena, shape, slots);
    const filled = (constant: number) =>
      input('f32', [slots, heads, headSize], () => new Float32Array(slots * heads * headSize).fill(constant));
    const step = arena.compile(() => ({ y: cache.trace(1, 3072)[0](filled(0), filled(0), filled(value)) }));
    const outputs = range(window).map((position) => {
      cache.positions.fill(position);
      return step(undefined).y;
    });
    expect(largestGap(outputs.at(-1), new Array(slots * heads * headSize).fill(value))).toBeLessThan(1);
  });

  test.each(['bf16', 'q8'] as const)(
    'at %s, a residual of a million in one channel reads as at f32',
    async (precision) => {
      const readings = [];
      for (const options of [{ device: 'cpu' }, { device: backend, precision }]) {
        const model = await loadModel('pocket', options);
        const batch = model.createBatch({ slots: 1, frames: 4 });
        batch.start(0);
        const add = { layer: 2, vector: range(model.width).map((n) => (n === 5 ? 1e6 : 0)) };
        const heard = new Array(8).fill(1);
        const step = { heard, next: heard, add, force: { textToken: 3, audioCodes: heard } };
        const [pass] = range(4)
          .map(() => batch.step([step], { lens: true, layers: [11] }))
          .at(-1);
        expect(pass.layers[11][5] / 1e6).toBeCloseTo(1, 2);
        readings.push(pass.logPerception);
        model.close();
      }
      expect(largestGap(...readings)).toBeLessThan(0.5);
    },
  );
});
