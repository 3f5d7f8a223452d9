// Encodes whole recordings, and never the same audio twice.
import { cachedBytes, cachePath, digestOf } from '../../files.js';
import { chunksOf } from '../../lists.js';
import { Recent } from '../../recent.js';
import type { DuplexModel, EncodeOptions } from '../duplex.js';
import { CHUNK_SAMPLES, type Codes, FRAME_SAMPLES, type Mimi, type MimiEncoder } from './mimi.js';

/** A benchmark alternates between silence, of a few lengths, and a prompt. */
const KEPT_OPENINGS = 4;

/** Codes are kept on disk by content. `device` is part of the key, because a near tie may fall otherwise on another. */
export function cachedEncoder(mimi: Mimi, device: string): DuplexModel['encode'] {
  const encoder = mimi.createEncoder();
  /** The encoder as it stood after each recent opening. */
  const openings = new Recent<{ state: MimiEncoder; codes: Codes[]; close(): void }>(KEPT_OPENINGS);

  function encode(audio: Float32Array, { sharedFrames = 0, onProgress }: EncodeOptions): Codes[] {
    let codes: Codes[] = [];
    const encodeTo = (end: number): void => {
      for (let start = codes.length * FRAME_SAMPLES; start < end; start += CHUNK_SAMPLES) {
        codes.push(...encoder.push(audio.subarray(start, start + CHUNK_SAMPLES)));
        onProgress?.('Encoding', codes.length, Math.ceil(audio.length / FRAME_SAMPLES));
      }
    };
    encoder.reset();
    // Whole chunks only, so that sharing does not change a bit of the result.
    const shared = CHUNK_SAMPLES * Math.floor(Math.min(sharedFrames * FRAME_SAMPLES, audio.length) / CHUNK_SAMPLES);
    if (shared > 0) {
      const opening = openings.get(digestOf(audio.subarray(0, shared)), () => {
        encodeTo(shared);
        const state = mimi.createEncoder();
        state.copy(encoder);
        return { state, codes: [...codes], close: () => state.close() };
      });
      encoder.copy(opening.state);
      codes = [...opening.codes];
    }
    encodeTo(audio.length);
    return codes;
  }

  return (audio, options = {}) => {
    const path = cachePath('codes', digestOf([mimi.identity, mimi.codebooks, device]), digestOf(audio));
    const length = Math.ceil(audio.length / FRAME_SAMPLES) * mimi.codebooks * Uint16Array.BYTES_PER_ELEMENT;
    const bytes = cachedBytes(
      path,
      length,
      () => new Uint8Array(Uint16Array.from(encode(audio, options).flat()).buffer),
    );
    return chunksOf([...new Uint16Array(Uint8Array.from(bytes).buffer)], mimi.codebooks);
  };
}
