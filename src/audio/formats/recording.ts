// What the decoders share. They throw the cause and the remedy, and `readAudio` adds the file's name.
import { InputError } from '../../errors.js';

/** Mono audio at the rate at which it was decoded. */
export interface Recording {
  samples: Float32Array;
  sampleRate: number;
}

export interface Decoded {
  channelData: Float32Array[];
  sampleRate: number;
  errors?: unknown[];
}

interface StreamDecoder {
  decode(bytes: Uint8Array): Decoded;
  flush?(): Decoded;
  free(): void;
}

const MAX_HOURS = 2;
const [MIN_RATE, MAX_RATE] = [1000, 768_000];
const CHUNK_BYTES = 1 << 16;

export const CONVERT = 'Convert it, for example with `ffmpeg -i FILE out.wav`.';

export const truncated = (evidence: string): InputError =>
  new InputError(
    `it is truncated or damaged: ${evidence}. Copy or export it again. To keep what is left, run \`ffmpeg -i FILE out.wav\`.`,
  );

export function checkLength(frames: number, sampleRate: number): void {
  if (sampleRate < MIN_RATE || sampleRate > MAX_RATE) {
    throw new InputError(`its sample rate, ${sampleRate} Hz, is not from ${MIN_RATE} to ${MAX_RATE}. Export it again.`);
  }
  if (frames / sampleRate > MAX_HOURS * 3600) {
    throw new InputError(`it is longer than the limit of ${MAX_HOURS} hours. Cut it into parts.`);
  }
}

/** Gathers decoded pieces as mono, so that a long file's channels are never all in memory. */
export class MonoCollector {
  length = 0;
  #sampleRate = 0;
  readonly #pieces: Float32Array[] = [];

  add({ channelData, sampleRate, errors }: Decoded): void {
    if (errors?.length) throw truncated('part of it cannot be decoded');
    const [mono, ...others] = channelData;
    if (!mono?.length) return;
    if (this.length > 0 && sampleRate !== this.#sampleRate) {
      throw new InputError(`its sample rate changes part of the way through. ${CONVERT}`);
    }
    for (const channel of others) for (let i = 0; i < mono.length; i++) mono[i] += channel[i];
    if (others.length > 0) for (let i = 0; i < mono.length; i++) mono[i] /= channelData.length;
    this.#pieces.push(mono);
    this.#sampleRate = sampleRate;
    this.length += mono.length;
    checkLength(this.length, sampleRate);
  }

  finish(): Recording {
    const samples = new Float32Array(this.length);
    let offset = 0;
    for (const piece of this.#pieces) {
      samples.set(piece, offset);
      offset += piece.length;
    }
    return { samples, sampleRate: this.#sampleRate };
  }
}

/** Runs one of the WebAssembly decoders over a whole file, and frees it. */
export function decodeStream(decoder: StreamDecoder, bytes: Uint8Array): Recording {
  const collector = new MonoCollector();
  // They print the errors that they also return, with no option to stop. Nothing else runs before this is undone.
  const print = console.error;
  console.error = () => {};
  try {
    for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
      collector.add(decoder.decode(bytes.subarray(start, start + CHUNK_BYTES)));
    }
    if (decoder.flush) collector.add(decoder.flush());
  } finally {
    console.error = print;
    decoder.free();
  }
  return collector.finish();
}

/** Whether `bytes` holds this ASCII text at `offset`. */
export const hasText = (bytes: Buffer, offset: number, text: string): boolean =>
  bytes.toString('latin1', offset, offset + text.length) === text;
