// The lens multiplies one matrix by the text head, takes a softmax over the vocabulary, and multiplies it again.
import { expect, test } from 'vitest';
import type { Backend } from '../../src/tensor/builds.js';
import { convertRows } from '../../src/tensor/convert.js';
import { input, matmul, softmax } from '../../src/tensor/operations.js';
import { selectDevice } from '../../src/tensor/select.js';
import { largestGap } from '../support/fixtures.js';

const device = process.env.TEST_DEVICE as Backend | undefined;
const waves = (length: number) => Float32Array.from({ length }, (_, n) => Math.sin(n * n));

test.runIf(device).each(['bf16', 'q8'] as const)(
  'a softmax over 32000 values leaves a %s product alone',
  async (type) => {
    const [rows, width] = [32, 256];
    const { arena, host } = await selectDevice({ device });
    const weight = arena.allocate((declare) => declare(type, [32_000, width]));
    weight.upload(convertRows(host, { data: waves(weight.size), type: 'f32', width }, type));
    const { before, after } = arena.run(() => {
      // A card converts any x before a product. A software device converts only a strided one.
      const x = input('f32', [rows, 2 * width], () => waves(2 * rows * width)).slice(1, 0, width);
      const logits = matmul(x, weight);
      return { before: logits, probabilities: softmax(logits), after: matmul(x, weight) };
    });
    arena.close();
    expect(largestGap(after, before)).toBe(0);
  },
);
