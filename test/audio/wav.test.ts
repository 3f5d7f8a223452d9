import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { encodeWav } from '../../src/audio/wav.js';

const pcmOf = (wav: Uint8Array): number[] => [...new Int16Array(new Uint8Array(wav.subarray(44)).buffer)];

describe('encodeWav', () => {
  it('writes the bytes that libsndfile writes', () => {
    const reference = readFileSync('test/fixtures/audio/pcm_16.wav');
    const pcm = pcmOf(reference);
    const channels = [0, 1].map((channel) =>
      Float32Array.from(
        pcm.filter((_, i) => i % 2 === channel),
        (value) => value / 32768,
      ),
    );
    expect(Buffer.from(encodeWav(channels, 8000))).toEqual(reference);
  });

  it('clips, and pads a short channel with silence', () => {
    const wav = encodeWav([Float32Array.of(1, -1, 7, -7), Float32Array.of(0.5)], 24000);
    expect(pcmOf(wav)).toEqual([32767, 16384, -32768, 0, 32767, 0, -32768, 0]);
  });
});
