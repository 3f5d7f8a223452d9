// Mimi's encoder as a stream. Its convolutions are most of its work, and in digital silence they only repeat their
// last output. Over half of a study's audio is such silence, so they are run only around sound.
import { chunksOf } from '../../lists.js';
import type { Arena } from '../../tensor/arena.js';
import { input } from '../../tensor/operations.js';
import { encode, features } from './network.js';
import { CHUNK_SAMPLES, type Codes, FRAME_SAMPLES, MimiStream, POSITIONS_PER_FRAME, type Stage } from './stream.js';
import { MIMI, type MimiWeights } from './weights.js';

/** The convolutions forget a sound after this many frames. */
const SETTLING_FRAMES = 3;
/** Each number of frames needs a graph of its own, so they run on a multiple of this many. */
const BUCKET_FRAMES = 8;
const FRAME_VALUES = POSITIONS_PER_FRAME * MIMI.width;

export class MimiEncoder extends MimiStream {
  private readonly convolve: Stage<Float32Array>;
  private readonly quantize: Stage<Float32Array>;
  /** A frame's features in silence, for as long as the convolutions have heard nothing else. */
  private settled?: Float32Array;

  constructor(arena: Arena, weights: MimiWeights) {
    super(arena, weights.encoder);
    this.convolve = this.convolving((frames, samples, memory) =>
      features(input('f32', [frames * FRAME_SAMPLES, 1], samples), weights, memory),
    );
    this.quantize = this.attending((frames, values, memory) =>
      encode(input('f32', [frames * POSITIONS_PER_FRAME, MIMI.width], values), weights, memory),
    );
  }

  /** Encodes the next samples. A last partial frame is padded with silence. */
  push(samples: Float32Array): Codes[] {
    const frames: Codes[] = [];
    for (let start = 0; start < samples.length; start += CHUNK_SAMPLES) {
      const part = samples.subarray(start, start + CHUNK_SAMPLES);
      const count = Math.ceil(part.length / FRAME_SAMPLES);
      const chunk = new Float32Array(count * FRAME_SAMPLES);
      chunk.set(part);
      const byCodebook = chunksOf([...this.quantize(count, this.featuresOf(chunk))], count);
      for (let frame = 0; frame < count; frame++) frames.push(byCodebook.map((codes) => codes[frame]));
    }
    return frames;
  }

  override reset(): void {
    super.reset();
    this.settled = undefined;
  }

  override copy(source: this): void {
    super.copy(source);
    this.settled = source.settled;
  }

  private featuresOf(chunk: Float32Array): Float32Array {
    const frames = chunk.length / FRAME_SAMPLES;
    const values = new Float32Array(frames * FRAME_VALUES);
    const fillWithSilence = (from: number, to: number): void => {
      for (let frame = from; frame < to; frame++) values.set(this.settled ?? [], frame * FRAME_VALUES);
    };
    const [firstSound, lastSound] = [chunk.findIndex(Boolean), chunk.findLastIndex(Boolean)];
    if (this.settled && firstSound < 0) {
      fillWithSilence(0, frames);
      return values;
    }

    const needsFrom = this.settled ? Math.floor(firstSound / FRAME_SAMPLES) : 0;
    const settledFrom = Math.floor(lastSound / FRAME_SAMPLES) + 1 + SETTLING_FRAMES;
    const length = Math.min(frames, BUCKET_FRAMES * Math.ceil((settledFrom - needsFrom) / BUCKET_FRAMES));
    const from = Math.min(needsFrom, frames - length);
    const to = from + length;
    fillWithSilence(0, from);
    const computed = this.convolve(length, chunk.subarray(from * FRAME_SAMPLES, to * FRAME_SAMPLES));
    values.set(computed, from * FRAME_VALUES);
    // Only the last position is sure to have heard nothing.
    const last = computed.subarray(-MIMI.width);
    this.settled = settledFrom <= to ? Float32Array.from([...last, ...last]) : undefined;
    fillWithSilence(to, frames);
    return values;
  }
}
