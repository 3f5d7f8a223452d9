import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { derived } from '../../src/checkpoints/safetensors.js';
import { loadWeights } from '../../src/checkpoints/weights.js';
import { range } from '../../src/lists.js';
import { convolve, declareCarry, loadConvolution } from '../../src/nn/convolution.js';
import { input } from '../../src/tensor/operations.js';
import { selectDevice } from '../../src/tensor/select.js';
import { CPU, largestGap } from '../support/fixtures.js';

const { arena } = await selectDevice(CPU);
afterAll(() => arena.close());

const wave = (length: number, pitch: number) => Float32Array.from({ length }, (_, n) => Math.sin(pitch * (n + 1) ** 2));

/** PyTorch's definitions, padded on the left or cut on the right so as to be causal. */
function byDefinition(x, weight, bias, { into, out, kernel, stride, transposed }) {
  const samples = x.length / into;
  const y = range(transposed ? samples * stride : samples / stride).map(() => [...bias]);
  for (const t of range(transposed ? samples : y.length)) {
    for (const tap of range(kernel)) {
      const [from, to] = transposed ? [t, t * stride + tap] : [t * stride + tap - (kernel - stride), t];
      if (from < 0 || to >= y.length) continue;
      for (const o of range(out)) {
        for (const i of range(into))
          y[to][o] += x[from * into + i] * weight[(transposed ? i * out + o : o * into + i) * kernel + tap];
      }
    }
  }
  return y.flat();
}

test('a streamed convolution equals its definition, at any size and however it is cut', () => {
  const small = fc.integer({ min: 1, max: 4 });
  const sizes = fc.record({
    into: small,
    out: small,
    stride: small,
    extra: fc.nat(7),
    stridesPerRow: small,
    transposed: fc.boolean(),
  });
  const property = fc.property(sizes, fc.array(small, { minLength: 1, maxLength: 5 }), (size, rowsPerCall) =>
    arena.temporary((scope) => {
      const { into, out, stride, stridesPerRow, transposed } = size;
      const kernel = stride + size.extra;
      const [weight, bias] = [wave(into * out * kernel, 1), wave(out, 2)];
      const stored = {
        ...size,
        weight: derived('weight', transposed ? [into, out, kernel] : [out, into, kernel], () => weight),
        bias: derived('bias', [out], () => bias),
      };
      const convolution = loadWeights(scope, { name: '', precision: 'f32', identity: '' }, (load) =>
        loadConvolution(load, stored),
      );
      const carry = scope.allocate((declare) => declareCarry(declare, convolution));
      const calls = rowsPerCall.map((rows, n) => wave(rows * stridesPerRow * (transposed ? 1 : stride) * into, 3 + n));
      const streamed = calls.flatMap((x) => [
        ...scope.run(() => ({
          y: convolve(
            input('f32', [x.length / into, into], () => x),
            convolution,
            carry,
          ),
        })).y,
      ]);
      const whole = calls.flatMap((x) => [...x]);
      expect(largestGap(streamed, byDefinition(whole, weight, bias, { ...size, kernel }))).toBeLessThan(1e-4);
    }),
  );
  fc.assert(property, { seed: 4, numRuns: 150 });
});
