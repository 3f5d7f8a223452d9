// What the machine allows: the time to only read a model's weights, from memory and from its files.
import { execFileSync } from 'node:child_process';
import type { ModelInfo, Precision } from 'bargein';
import { openSource, openTensors } from '#dist/checkpoints/source.js';
import { cachePath } from '#dist/files.js';
import { input, matmul } from '#dist/tensor/operations.js';
import { type DeviceOptions, selectDevice } from '#dist/tensor/select.js';
import { bytesOf } from '#dist/tensor/tensor.js';
import { noise } from './measure.js';

/** 1 GiB, far more than any cache. */
const STREAMED_SHAPE = [65_536, 4096];

/** A shared machine's bandwidth changes by the minute, so `read` is timed in turns with the step. */
export interface MemoryProbe {
  /** An f32 product with one row. */
  read(): void;
  /** How many times its bytes a step must read. */
  readsPerStep: number;
  close(): void;
}

export async function memoryProbe(folder: string, precision: Precision, options: DeviceOptions): Promise<MemoryProbe> {
  const file = await openTensors(openSource(folder, 'a folder'));
  // A step reads every matrix once, and only a row of each embedding table.
  const parameters = file.parameters((name) => !name.includes('emb'));
  const { arena } = await selectDevice(options);
  const matrix = arena.allocate((declare) => declare('f32', STREAMED_SHAPE));
  const row = noise(matrix.width);
  const product = arena.compile(() => ({
    y: matmul(
      input('f32', [1, row.length], () => row),
      matrix,
    ),
  }));
  return {
    read: () => product(undefined),
    readsPerStep: bytesOf(precision, parameters) / matrix.bytes,
    close: () => arena.close(),
  };
}

/** In a process of its own, so that the memory is free again for the peer. */
const READ_ALL = `
  const startedAt = performance.now();
  const kept = fs.readdirSync('.').map((name) => fs.readFileSync(name));
  console.log(performance.now() - startedAt);`;

/** Reads a model's quantised cache into new memory, as a loader does. */
export const cacheReadMs = ({ identity, precision }: ModelInfo): number =>
  Number(execFileSync(process.execPath, ['-e', READ_ALL], { cwd: cachePath('weights', `${identity}-${precision}`) }));
