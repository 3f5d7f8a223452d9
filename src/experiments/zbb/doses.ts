import type { BenchSettings, ScoringSettings } from './bench.js';
import type { Contrasts } from './summary.js';

export interface DosesResult {
  settings: BenchSettings & ScoringSettings & { fillersMs: number[] };
  /** Unsteered, so with no `gain`. The first has no filler. */
  doses: (Contrasts & { fillerMs: number })[];
  warnings: string[];
}
