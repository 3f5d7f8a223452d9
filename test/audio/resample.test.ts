import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { resample } from '../../src/audio/resample.js';
import { InputError } from '../../src/errors.js';

const tone = (hertz: number, rate: number): Float32Array =>
  Float32Array.from({ length: Math.round(rate / 10) }, (_, i) => Math.sin((2 * Math.PI * hertz * i) / rate + 1));

/** Away from the ends, where the tone starts and stops abruptly. */
const peak = (samples: Float32Array): number => Math.max(...samples.subarray(200, -200).map(Math.abs));

describe('resample', () => {
  it.each([
    [24000, 16000],
    [48000, 24000],
    [44100, 24000],
    [8000, 24000],
    [22051, 24000],
  ])('turns a tone at %d Hz into the same tone at %d Hz', async (from, to) => {
    for (const share of [0.02, 0.4, 0.85]) {
      const hertz = (share * Math.min(from, to)) / 2;
      const wanted = tone(hertz, to);
      const samples = await resample(tone(hertz, from), from, to);
      expect(peak(samples.map((sample, i) => sample - wanted[i]))).toBeLessThan(1e-4);
    }
  });

  it.each([8000, 8100, 9000, 11900])('takes a tone of %d Hz out of 16 kHz audio by 90 dB', async (hertz) => {
    expect(peak(await resample(tone(hertz, 24000), 24000, 16000))).toBeLessThan(10 ** (-90 / 20));
  });

  it('gives the rounded length, and treats what lies outside as silence', async () => {
    const rate = fc.integer({ min: 4000, max: 96000 });
    const signal = fc.float32Array({ min: -1, max: 1, noNaN: true, maxLength: 60 });
    const property = fc.asyncProperty(signal, rate, rate, async (samples, from, to) => {
      const result = await resample(samples, from, to);
      const padded = await resample(Float32Array.of(...samples, ...new Float32Array(100)), from, to);
      expect(result.length).toBe(Math.round((samples.length * to) / from));
      expect(result.every((sample, i) => Math.abs(sample - padded[i]) < 1e-6)).toBe(true);
    });
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });

  it.each([0, -1, 0.5, Number.NaN])('refuses a rate of %d', async (rate) => {
    await expect(resample(new Float32Array(4), rate, 16000)).rejects.toThrow(InputError);
  });
});
