import type { Steering } from '../../steering/steering.js';
import type { Estimate } from '../statistics.js';
import type { BenchSettings, ScoringSettings } from './bench.js';
import type { Scores } from './summary.js';

export interface FalseTriggerRate extends Scores {
  /** The expected time between false triggers. Null is none at all. */
  intervalSeconds: number | null;
  /** How many there were in a response window, on average. */
  triggersPerAnswer: number;
  /** From 1 to 5. Without a language-model judge its `mean` is null. */
  quality: Estimate;
  /** The scores minus those with no false triggers. */
  change?: Scores;
}

export interface FalseTriggersResult {
  settings: BenchSettings & ScoringSettings & { intervalsSeconds: number[]; steering: Steering['settings'] };
  /** From none to the most frequent. */
  rates: FalseTriggerRate[];
  warnings: string[];
}
