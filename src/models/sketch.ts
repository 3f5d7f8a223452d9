import type { Precision } from '../checkpoints/precision.js';
import type { Arena } from '../tensor/arena.js';

/** A model's architecture, which is known before its weights are downloaded. */
export interface Sketch {
  parameters: number;
  frameSeconds: number;
  /** Why the sizes are a guess, if they are. */
  assumption?: string;
  /** For a conversation that fills the context. */
  cacheBytes(precision: Precision): number;
  /** The model's own arithmetic on blank weights, which lasts as long as the arena. */
  rehearse(arena: Arena, precision: Precision): Rehearsal;
}

export interface Rehearsal {
  /** Encodes and decodes one frame of one conversation. */
  codec(): void;
  /** Gives a function that steps that many conversations, whose contexts are full. */
  stepper(arena: Arena, slots: number): () => void;
}
