import { createRequire } from 'node:module';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { elu, gelu } from '../../src/tensor/activations.js';
import { input } from '../../src/tensor/operations.js';
import { selectDevice } from '../../src/tensor/select.js';
import { CPU } from '../support/fixtures.js';

const { ndtr } = createRequire(import.meta.url)('cephes');
const { arena } = await selectDevice(CPU);
afterAll(() => arena.close());

const EDGES = [0, -0, 1e-30, -1e-30, -1e-8, -30, -31, -1e6, 1e6, -1e30];
const GRID = Array.from({ length: 4001 }, (_, n) => n / 250 - 8);

test.each([
  ['elu', elu, (x: number) => (x > 0 ? x : Math.expm1(x))],
  ['gelu', gelu, (x: number) => x * ndtr(x)],
])('%s is right to within rounding', (_, activation, reference) => {
  const holdsFor = (numbers: number[]) => {
    const x = Float32Array.from(numbers);
    const { y } = arena.run(() => ({ y: activation(input('f32', [x.length], () => x)) }));
    const errors = [...x].map((value, n) => Math.abs(y[n] - reference(value)) / Math.max(1, value));
    expect(Math.max(...errors)).toBeLessThan(1e-6);
  };
  const numbers = fc.array(fc.float({ min: -1e4, max: 1e4, noNaN: true }), { minLength: 1, maxLength: 40 });
  fc.assert(fc.property(numbers, holdsFor), { seed: 1, examples: [[EDGES], [GRID]] });
});
