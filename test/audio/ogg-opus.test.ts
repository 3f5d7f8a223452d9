import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeOggOpus, OPUS_RATE } from '../../src/audio/ogg-opus.js';
import { decodeAudio, readAudio } from '../../src/audio/read.js';

const speech = await readAudio('test/fixtures/parity/speech.wav', OPUS_RATE);
const roundTrip = async (samples: Float32Array, bitsPerSecond = 38_000) =>
  decodeAudio(await encodeOggOpus(samples, bitsPerSecond), 'encoded', OPUS_RATE);

test('keeps the length to the sample, at the edges of packets and pages too', async () => {
  const lengths = fc.asyncProperty(fc.integer({ min: 1, max: 45_000 }), async (length) => {
    expect(await roundTrip(speech.subarray(0, length))).toHaveLength(length);
  });
  await fc.assert(lengths, { seed: 1, numRuns: 15, examples: [[1], [324], [325], [19_044], [19_045]] });
});

test.each([38_000, 256_000])('keeps the waveform, with no delay, at %d bit/s', async (bitsPerSecond) => {
  const decoded = await roundTrip(speech, bitsPerSecond);
  const errorAt = (lag: number) => speech.reduce((sum, sample, n) => sum + (sample - (decoded[n + lag] ?? 0)) ** 2, 0);
  expect(errorAt(0)).toBeLessThan(0.05 * speech.reduce((sum, sample) => sum + sample ** 2, 0));
  expect(errorAt(0)).toBeLessThan(Math.min(errorAt(-1), errorAt(1)));
});

test('gives the same bytes every time', async () => {
  const first = await encodeOggOpus(speech, 38_000);
  await encodeOggOpus(speech.toReversed(), 64_000);
  expect(first.equals(await encodeOggOpus(speech, 38_000))).toBe(true);
});
