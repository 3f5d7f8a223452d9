// Times the same work on Kyutai's `moshi` package, through scripts/peer_speed/.
import { execFileSync } from 'node:child_process';
import { resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Measure } from './measure.js';

export interface PeerTime {
  ms: number;
  /** How many conversations it stepped together. */
  batch?: number;
}

export interface PeerTimes {
  /** Absent for a job that is too long to run twice. */
  shipped?: PeerTime;
  /** At the best setting that we found: its context cut to the job, and Mimi in chunks. */
  tuned: PeerTime;
}

export interface PeerOptions {
  python: string;
  folder: string;
  device: 'cpu' | 'cuda';
  threads: number;
}

/** This file runs from build/bench/. */
const SCRIPTS = fileURLToPath(new URL('../../scripts', import.meta.url));

/** The peer's times for each measure that has a counterpart. Close our models first: it sizes itself to free memory. */
export function timePeer(measures: readonly Measure[], options: PeerOptions): (PeerTimes | undefined)[] {
  const { python, folder, device, threads } = options;
  const jobs = measures.flatMap(({ peer }) => peer ?? []);
  const output = execFileSync(
    python.includes(sep) ? resolve(python) : python,
    ['-m', 'peer_speed', resolve(folder), '--device', device, '--threads', String(threads)],
    {
      input: JSON.stringify(jobs),
      encoding: 'utf8',
      cwd: SCRIPTS,
      // Its compiled kernels are for GPUs.
      env: device === 'cpu' ? { NO_TORCH_COMPILE: '1', ...process.env } : process.env,
    },
  );
  const times = JSON.parse(output) as PeerTimes[];
  return measures.map(({ peer }) => peer && times.shift());
}
