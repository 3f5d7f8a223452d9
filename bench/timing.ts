import type { Backend } from '#dist/tensor/builds.js';

/** A GPU compiles its shaders, or records its graph, in the first few calls. */
const ROUNDS = { cpu: { warmUp: 1, timed: 9 }, gpu: { warmUp: 5, timed: 75 } };

const median = (values: readonly number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Each task's median milliseconds. The tasks take turns, so that a drift in speed falls on all alike. */
export function medianMs(device: Backend, ...tasks: (() => unknown)[]): number[] {
  const { warmUp, timed } = ROUNDS[device === 'cpu' ? 'cpu' : 'gpu'];
  const times = tasks.map((): number[] => []);
  for (let round = 0; round < warmUp + timed; round++) {
    for (const [n, task] of tasks.entries()) {
      const startedAt = performance.now();
      task();
      if (round >= warmUp) times[n].push(performance.now() - startedAt);
    }
  }
  return times.map(median);
}

export async function onceMs(task: () => unknown): Promise<number> {
  const startedAt = performance.now();
  await task();
  return performance.now() - startedAt;
}
