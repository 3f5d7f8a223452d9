// Mimi, the codec: 24 kHz audio to frames of codes at 12.5 Hz, and back. It always runs at f32.
import { identify } from '../../checkpoints/identity.js';
import type { TensorFile } from '../../checkpoints/safetensors.js';
import { loadWeights } from '../../checkpoints/weights.js';
import { InputError } from '../../errors.js';
import { chunksOf, range } from '../../lists.js';
import type { OnProgress } from '../../progress.js';
import type { Arena } from '../../tensor/arena.js';
import { input, lookup } from '../../tensor/operations.js';
import { decode, encode, features } from './network.js';
import { CHUNK_FRAMES, MimiStream, POSITIONS_PER_FRAME } from './stream.js';
import { declareMimiWeights, MIMI, type MimiWeights } from './weights.js';

export const SAMPLE_RATE = 24_000;
export const FRAME_SAMPLES = 1920;
export const CHUNK_SAMPLES = CHUNK_FRAMES * FRAME_SAMPLES;
/**
 * After this much digital silence the encoder's convolutions, most of its work, only repeat their last output.
 * About half of a study's audio is such silence.
 */
const SETTLING_FRAMES = 3;

/** One code for each codebook. */
export type Codes = readonly number[];

/** An index past a table would abort the process. */
export function checkCodes(codes: Codes, codebooks: number): void {
  const valid = (code: number): boolean => Number.isInteger(code) && code >= 0 && code < MIMI.codebookSize;
  if (codes?.length === codebooks && codes.every(valid)) return;
  throw new InputError(`A frame must be ${codebooks} codes below ${MIMI.codebookSize}, as model.encode gives them.`);
}

export class MimiEncoder extends MimiStream<Float32Array> {
  constructor(arena: Arena, weights: MimiWeights) {
    super(arena, weights.encoder, ({ frames, isSilent }, chunk, memory) => {
      const length = FRAME_SAMPLES * (isSilent ? SETTLING_FRAMES : frames);
      const x = features(
        input('f32', [length, 1], () => chunk().subarray(0, length)),
        weights,
        memory,
      );
      if (!isSilent) return encode(x, weights, memory);
      const rows = range(frames * POSITIONS_PER_FRAME).map((position) => Math.min(position, x.shape[0] - 1));
      return encode(
        lookup(
          x,
          input('i32', [rows.length], () => rows),
        ),
        weights,
        memory,
      );
    });
  }

  /** Encodes the next samples. A last partial frame is padded with silence. */
  push(samples: Float32Array): Codes[] {
    const frames: Codes[] = [];
    for (let start = 0; start < samples.length; start += CHUNK_SAMPLES) {
      const part = samples.subarray(start, start + CHUNK_SAMPLES);
      const count = Math.ceil(part.length / FRAME_SAMPLES);
      const chunk = new Float32Array(count * FRAME_SAMPLES);
      chunk.set(part);
      const isSilent = count > SETTLING_FRAMES && part.every((sample) => sample === 0);
      const byCodebook = chunksOf([...this.advance({ frames: count, isSilent }, chunk)], count);
      for (let frame = 0; frame < count; frame++) frames.push(byCodebook.map((codes) => codes[frame]));
    }
    return frames;
  }
}

export class MimiDecoder extends MimiStream<readonly Codes[]> {
  constructor(
    arena: Arena,
    weights: MimiWeights,
    private readonly codebooks: number,
  ) {
    super(arena, weights.decoder, ({ frames }, chunk, memory) =>
      decode((codebook) => input('i32', [frames], () => chunk().map((codes) => codes[codebook])), weights, memory),
    );
  }

  push(frames: readonly Codes[]): Float32Array {
    for (const codes of frames) checkCodes(codes, this.codebooks);
    const samples = new Float32Array(frames.length * FRAME_SAMPLES);
    for (const [n, chunk] of chunksOf(frames, CHUNK_FRAMES).entries()) {
      samples.set(this.advance({ frames: chunk.length }, chunk), n * CHUNK_SAMPLES);
    }
    return samples;
  }
}

export interface Mimi {
  /** Names the weights. */
  readonly identity: string;
  readonly codebooks: number;
  createEncoder(): MimiEncoder;
  createDecoder(): MimiDecoder;
}

export async function loadMimi(
  arena: Arena,
  file: TensorFile,
  codebooks: number,
  onProgress?: OnProgress,
): Promise<Mimi> {
  const identity = await identify(file.shards, onProgress);
  const weights = loadWeights(arena, { name: 'Mimi', precision: 'f32', identity, onProgress }, (load) =>
    declareMimiWeights(load, file, codebooks),
  );
  return {
    identity,
    codebooks,
    createEncoder: () => new MimiEncoder(arena, weights),
    createDecoder: () => new MimiDecoder(arena, weights, codebooks),
  };
}
