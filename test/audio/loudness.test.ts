import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { normalizeLoudness } from '../../src/audio/loudness.js';
import { readAudio } from '../../src/audio/read.js';

const cases: { sampleRate: number; length: number; lufs: number }[] = JSON.parse(
  readFileSync('test/fixtures/audio/expected.json', 'utf8'),
).loudness;
const speech = await readAudio('assets/stimuli/audio/turn-01.opus', 24000);
const energy = (samples: Float32Array): number => samples.reduce((sum, sample) => sum + sample ** 2, 0);

describe('normalizeLoudness', () => {
  it.each(cases)('agrees with pyloudnorm on $length samples at $sampleRate Hz', ({ sampleRate, length, lufs }) => {
    const samples = speech.subarray(0, length);
    const gain = 10 * Math.log10(energy(normalizeLoudness(samples, sampleRate, -24)) / energy(samples));
    expect(gain).toBeCloseTo(-24 - lufs, 4);
  });

  it('keeps the level of audio that has no loudness', () => {
    for (const samples of [new Float32Array(24000), speech.slice(10000, 15000), new Float32Array()]) {
      expect(normalizeLoudness(samples, 24000, -24)).toEqual(samples);
    }
  });
});
