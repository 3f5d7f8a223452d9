// What this process may use of the machine, which in a container or a Slurm job is less than the machine has.
import { availableParallelism, freemem, totalmem } from 'node:os';
import { readIfPresent } from '../files.js';

/** Threads meet after every operation, and past this many the meetings cost more than the work shared. */
const MOST_THREADS = 16;

export function defaultThreads(): number {
  const versionOne = ['quota', 'period'].map((name) => readIfPresent(`/sys/fs/cgroup/cpu/cpu.cfs_${name}_us`));
  const [quota, period] = (readIfPresent('/sys/fs/cgroup/cpu.max') || versionOne.join(' ')).trim().split(/\s+/);
  const limits = [Number(quota) / Number(period), Number(process.env.SLURM_CPUS_PER_TASK)].filter((cores) => cores > 0);
  return Math.max(1, Math.floor(Math.min(availableParallelism(), MOST_THREADS, ...limits)));
}

export function freeHostBytes(): number {
  // Elsewhere the free figure leaves out caches that the system would give up, and so does a cgroup's.
  const free = process.platform === 'linux' ? freemem() : Infinity;
  return Math.min(free, Math.min(totalmem(), process.constrainedMemory() || Infinity) - process.memoryUsage.rss());
}
