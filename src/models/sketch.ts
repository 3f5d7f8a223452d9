import type { Precision } from '../checkpoints/precision.js';
import type { Arena } from '../tensor/arena.js';
import type { Device } from '../tensor/device.js';

/** A model's architecture, which is known before its weights are downloaded. */
export interface Sketch {
  parameters: number;
  frameSeconds: number;
  /** Why the sizes are a guess, if they are. */
  assumption?: string;
  /** For a conversation that fills the context. */
  cacheBytes(device: Device, precision: Precision): number;
  /** The model's own arithmetic on blank weights, which last as long as the device. */
  rehearse(device: Device, precision: Precision): Rehearsal;
}

export interface Rehearsal {
  /** Encodes and decodes one frame of one conversation. */
  codec(): void;
  /** Gives a function that steps that many conversations, whose contexts are full. */
  stepper(arena: Arena, slots: number): () => void;
}
