// A program, run in a child process: it computes a few small graphs on one back end and on the CPU.
// If they agree it prints the device's name. A back end that aborts takes only this process with it.
import { messageOf } from '../errors.js';
import type { Backend } from './builds.js';
import { isSoftware, startDevice } from './device.js';
import { attention, input, matmul, rmsNorm } from './operations.js';
import { sizeOf, type Tensor } from './tensor.js';

/** Relative to the largest value. GPUs multiply f32 at about half precision. */
const TOLERANCE = 0.02;

function waves(pitch: number, ...shape: number[]): Tensor {
  return input('f32', shape, () => Array.from({ length: sizeOf(shape) }, (_, n) => Math.sin(pitch * n * n)));
}

const block = (): Tensor => {
  const x = rmsNorm(matmul(waves(1, 256, 128), waves(2, 128, 128)), 1e-5).reshape(1, 2, 256, 64);
  return attention(x, waves(3, 1, 2, 256, 64), x);
};
/** Larger products take other kernels. Software devices get these wrong, and are let off: they are only for tests. */
const products = [
  (): Tensor => matmul(waves(4, 300, 704), waves(5, 256, 704)),
  (): Tensor => matmul(waves(6, 3001, 80), waves(7, 384, 80)),
];

try {
  const devices = [startDevice(process.argv[2] as Backend, 1), startDevice('cpu', 1)];
  const [device] = devices;
  for (const build of isSoftware(device.description) ? [block] : [block, ...products]) {
    const [theirs, expected] = devices.map(({ arena }) => arena.run(() => ({ y: build() })).y);
    const largest = expected.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
    if (!expected.every((value, n) => Math.abs(value - theirs[n]) <= TOLERANCE * largest)) {
      throw new Error("its results differ from the CPU's");
    }
  }
  process.stdout.write(device.description);
} catch (error) {
  process.stderr.write(`${messageOf(error)}\n`);
  process.exitCode = 1;
}
