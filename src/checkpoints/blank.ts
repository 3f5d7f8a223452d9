// Weights of the right shapes that are all zero, for timing a model that has not been downloaded.
import { sum } from '../lists.js';
import type { Arena } from '../tensor/arena.js';
import { sizeOf, Tensor } from '../tensor/tensor.js';
import type { Precision } from './precision.js';
import type { Tensors } from './safetensors.js';
import { loaderOf, type WeightLoader } from './weights.js';

/** It has any tensor that it is asked for. */
export const BLANK_FILE: Tensors = {
  path: 'a blank checkpoint',
  untaken: [],
  has: () => true,
  take: (name, ...shape) => ({ name, dtype: 'BF16', shape, read: (_, count) => new Uint8Array(2 * count) }),
};

/** Matrices this large are read from memory at every use, so those of one shape can be one and save the room. */
const SHARED_VALUES = 1 << 24;

export function blankWeights<T>(arena: Arena, precision: Precision, build: (load: WeightLoader) => T): T {
  const shared = new Map<string, Tensor>();
  return arena.allocate((declare) =>
    build(
      loaderOf(precision, (type, shape) => {
        const tensor = shared.get(`${type} ${shape}`) ?? declare(type, shape);
        if (sizeOf(shape) >= SHARED_VALUES) shared.set(`${type} ${shape}`, tensor);
        return tensor;
      }),
    ),
  );
}

/** How many values `build` declares. It takes no memory. */
export function countParameters(build: (load: WeightLoader) => unknown): number {
  // A stored tensor may be declared more than once.
  const sizes = new Map<string, number>();
  build(
    loaderOf('f32', (type, shape, parts) => {
      for (const part of parts) sizes.set(part.name, sizeOf(part.shape));
      return new Tensor(0n, type, shape);
    }),
  );
  return sum([...sizes.values()]);
}
