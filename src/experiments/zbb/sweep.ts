import type { Schedule } from '../../steering/vector.js';
import type { BenchSettings, ScoringSettings } from './bench.js';
import type { Scores } from './summary.js';

export interface SweepResult {
  settings: Omit<BenchSettings, 'split'> &
    ScoringSettings & { layers: number[]; strengths: number[]; spansFrames: number[]; vector: string };
  /** On `dev`. Layers and strengths are crossed at one span, and then the spans are tried at the best of those. */
  dev: { unsteered: Scores; cells: (Schedule & Scores)[] };
  chosen: Schedule;
  /** The chosen cell alone, always from audio. */
  test: { unsteered: Scores; steered: Scores; gain: Scores };
  warnings: string[];
}
