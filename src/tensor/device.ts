import { Arena } from './arena.js';
import type { Backend } from './builds.js';
import { attachThreads, ggml, loadBackend } from './ggml.js';
import { freeHostBytes } from './machine.js';

export interface Device {
  readonly backend: Backend;
  /** The processor's or card's own name. */
  readonly description: string;
  readonly threads: number;
  /** Closing it releases the device and everything on it. */
  readonly arena: Arena;
  /** On the CPU, for the little that needs true f32, which a GPU's products do not give. It closes with `arena`. */
  readonly host: Arena;
  /** Why a better device was passed over, or why not to trust this one. */
  readonly warnings?: readonly string[];
  freeBytes(): number;
}

/** Whether a device of that description is a GPU emulated on the CPU. */
export const isSoftware = (description: string): boolean =>
  /llvmpipe|lavapipe|swiftshader|basic render/i.test(description);

/** Beside a GPU, the CPU has only short products to compute, and its threads spin for a while after each. */
const HOST_THREADS = 8;

// Metal asserts at exit if a buffer is still alive.
const open = new Set<Arena>();
const closeAll = (): void => {
  for (const arena of open) arena.close();
};

/** Starts a back end in this process. A GPU's may abort it: `selectDevice` tries them elsewhere first. */
export function startDevice(backend: Backend, threads: number): Device {
  const registry = loadBackend(backend);
  if (!registry) throw new Error(`ggml's ${backend} library, or a library that it needs, did not load`);
  if (Number(ggml().backend_reg_dev_count(registry)) === 0) throw new Error(`no ${backend} device was found`);
  const device = ggml().backend_reg_dev_get(registry, 0);
  const handle = ggml().backend_dev_init(device, null);
  if (!handle) throw new Error(`the ${backend} device did not start`);
  const freeThreads = backend === 'cpu' ? attachThreads(registry, handle, threads) : undefined;

  const host = backend === 'cpu' ? undefined : startDevice('cpu', Math.min(threads, HOST_THREADS)).arena;

  const arena = new Arena(handle, backend === 'cpu', () => {
    host?.close();
    ggml().backend_free(handle);
    freeThreads?.();
    open.delete(arena);
    if (open.size === 0) process.off('exit', closeAll);
  });
  if (open.size === 0) process.on('exit', closeAll);
  open.add(arena);

  return {
    backend,
    description: ggml().backend_dev_description(device).trim(),
    threads,
    arena,
    host: host ?? arena,
    freeBytes: () => {
      if (backend === 'cpu') return freeHostBytes();
      const [free, total] = [new BigUint64Array(1), new BigUint64Array(1)];
      ggml().backend_dev_memory(device, free, total);
      return Number(free[0]);
    },
  };
}
