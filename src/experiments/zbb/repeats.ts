import type { Steering } from '../../steering/steering.js';
import type { BenchSettings, ScoringSettings } from './bench.js';
import type { Contrasts } from './summary.js';

export interface RepeatsResult {
  settings: BenchSettings & ScoringSettings & { seeds: number[]; steering: Steering['settings'] | null };
  runs: (Contrasts & { seed: number })[];
  /** Over all the seeds, with each subject still one cluster. */
  pooled: Contrasts;
  warnings: string[];
}
