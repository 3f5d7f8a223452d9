// What the machine allows: the time to only read a model's weights, from memory and from its files.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ModelInfo, Precision } from 'bargein';
import { openSource, openTensors } from '#dist/checkpoints/source.js';
import { cachePath } from '#dist/files.js';
import { input, matmul } from '#dist/tensor/operations.js';
import { type DeviceOptions, selectDevice } from '#dist/tensor/select.js';
import { bytesOf } from '#dist/tensor/tensor.js';
import { noise } from './measure.js';
import { medianMs, onceMs } from './timing.js';

/** 1 GiB, far more than any cache. */
const STREAMED_SHAPE = [65_536, 4096];

/** A step reads every matrix once, and one row of each embedding table. Bandwidth is that of an f32 product with one row. */
export async function weightsReadMs(folder: string, precision: Precision, options: DeviceOptions): Promise<number> {
  const file = await openTensors(openSource(folder, 'a folder'));
  const bytes = bytesOf(
    precision,
    file.parameters((name) => !name.includes('emb')),
  );
  const { arena, backend } = await selectDevice(options);
  const matrix = arena.allocate((declare) => declare('f32', STREAMED_SHAPE));
  const row = noise(matrix.width);
  const product = arena.compile(() => ({
    y: matmul(
      input('f32', [1, row.length], () => row),
      matrix,
    ),
  }));
  const [ms] = medianMs(backend, () => product(undefined));
  arena.close();
  return (ms * bytes) / matrix.bytes;
}

/** Reads a model's quantised cache into new memory, as any loader must. */
export function cacheReadMs({ identity, precision }: ModelInfo): Promise<number> {
  const folder = cachePath('weights', `${identity}-${precision}`);
  return onceMs(() => readdirSync(folder).map((name) => readFileSync(join(folder, name))));
}
