import { cachedBytes, cachePath, digestOf } from '../../files.js';
import { chunksOf } from '../../lists.js';
import type { OnProgress } from '../../progress.js';
import { CHUNK_SAMPLES, type Codes, FRAME_SAMPLES, type Mimi } from './mimi.js';

/** Gives a function that encodes whole recordings, and keeps their codes by content. `device` is part of the key. */
export function cachedEncoder(mimi: Mimi, device: string): (audio: Float32Array, onProgress?: OnProgress) => Codes[] {
  const encoder = mimi.createEncoder();
  return (audio, onProgress) => {
    const frames = Math.ceil(audio.length / FRAME_SAMPLES);
    const path = cachePath('codes', digestOf([mimi.identity, mimi.codebooks, device]), digestOf(audio));
    const bytes = cachedBytes(path, frames * mimi.codebooks * Uint16Array.BYTES_PER_ELEMENT, () => {
      encoder.reset();
      const codes: Codes[] = [];
      for (let start = 0; start < audio.length; start += CHUNK_SAMPLES) {
        codes.push(...encoder.push(audio.subarray(start, start + CHUNK_SAMPLES)));
        onProgress?.('Encoding', codes.length, frames);
      }
      return new Uint8Array(Uint16Array.from(codes.flat()).buffer);
    });
    return chunksOf([...new Uint16Array(Uint8Array.from(bytes).buffer)], mimi.codebooks);
  };
}
