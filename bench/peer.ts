// Times the same work on Kyutai's `moshi` package, through scripts/peer_speed.py.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Measure } from './work.js';

export interface PeerTime {
  ms: number;
  /** How many conversations it stepped together. */
  batch: number;
}

export interface PeerTimes {
  shipped: PeerTime;
  /** With its context cut to the job's length, since it attends over all of it. */
  cut: PeerTime;
}

export interface PeerOptions {
  python: string;
  folder: string;
  device: 'cpu' | 'cuda';
  threads: number;
}

/** This file runs from build/bench/. */
const SCRIPT = fileURLToPath(new URL('../../scripts/peer_speed.py', import.meta.url));

/** The peer's times for each measure that has a counterpart. Close our models first: it sizes itself to free memory. */
export function timePeer(measures: readonly Measure[], options: PeerOptions): (PeerTimes | undefined)[] {
  const { python, folder, device, threads } = options;
  const jobs = measures.flatMap(({ peer }) => peer ?? []);
  const output = execFileSync(python, [SCRIPT, folder, '--device', device, '--threads', String(threads)], {
    input: JSON.stringify(jobs),
    encoding: 'utf8',
    // Its compiled kernels are for GPUs.
    env: device === 'cpu' ? { NO_TORCH_COMPILE: '1', ...process.env } : process.env,
  });
  const times = JSON.parse(output) as PeerTimes[];
  return measures.map(({ peer }) => peer && times.shift());
}
