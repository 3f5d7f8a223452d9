import type { Split } from '../../stimuli/stimuli.js';
import type { Timing } from './items.js';

export interface BenchSettings extends Timing {
  split: Split;
  limit: number | null;
  batch: number;
  /** Names the content of the user's own stimuli. */
  stimuli?: string;
}

export interface ScoringSettings {
  /** A transcript of the model's audio, or its own text stream. */
  scoreFrom: 'audio' | 'text';
  transcriber: string | null;
  judge: string;
}
