import { copyFileSync, mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { assetPath } from '../../src/files.js';
import { moshiTensors, type RandomCheckpointOptions, type Shapes, writeRandomCheckpoint } from './random-checkpoint.js';

/** Exact parity is promised on the CPU alone. */
export const CPU = { device: 'cpu' } as const;

export const scratch = () => mkdtempSync(join(process.env.TEST_SCRATCH as string, 'case-'));
export const parityPath = (name: string) => fileURLToPath(new URL(`../fixtures/parity/${name}`, import.meta.url));
export const parity = (name: string) => JSON.parse(readFileSync(parityPath(`${name}.json`), 'utf8'));
export const clipPath = (id: string) => assetPath('stimuli', 'audio', `${id}.opus`);

/** A folder with a fixture's random model, laid out as its publisher would. */
export function randomModel(
  fixture,
  options: Partial<RandomCheckpointOptions> & { layout?: 'fused' | 'split'; edit?(shapes: Shapes): void } = {},
) {
  const folder = scratch();
  const shapes = moshiTensors(fixture.sizes, options.layout ?? 'fused');
  options.edit?.(shapes);
  writeRandomCheckpoint(folder, shapes, { seed: fixture.seed, config: fixture.config, ...options });
  copyFileSync(assetPath('pocket', 'tokenizer.model'), join(folder, 'tokenizer_spm_32k_3.model'));
  return folder;
}

export function largestGap(actual: ArrayLike<number> | undefined, expected: ArrayLike<number>) {
  expect(actual?.length).toBe(expected.length);
  return Array.from(expected).reduce((most, value, n) => Math.max(most, Math.abs(value - (actual?.[n] ?? NaN))), 0);
}

/** Equation 7 for a fixture's steering, worked out apart from the product's own schedule. */
export function additionOf(steering, frame: number) {
  const elapsed = frame - (steering?.onset ?? Infinity);
  if (elapsed < 0 || elapsed >= steering.span) return undefined;
  return {
    layer: steering.layer,
    vector: steering.vector,
    scale: (steering.strength * (steering.span - elapsed)) / steering.span,
  };
}
