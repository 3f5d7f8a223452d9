// Against transformers, on real weights.
import { afterAll, describe, expect, test } from 'vitest';
import { hubSource } from '../../src/checkpoints/source.js';
import { loadTranscriber, readAudio } from '../../src/index.js';
import { loadWhisper } from '../../src/models/whisper/whisper.js';
import { selectDevice } from '../../src/tensor/select.js';
import { CPU, clipPath, largestGap, parity, parityPath } from '../support/fixtures.js';

const fixture = parity('whisper');
const speech = await readAudio(parityPath(fixture.input), 16_000);

test.each(fixture.models)('$model gives the same tokens and probabilities, beside another clip', async (reference) => {
  const device = await selectDevice(CPU);
  const whisper = await loadWhisper(hubSource(reference.model), device);
  const [, ours] = whisper.transcribe([speech.subarray(0, 30_000), speech]);
  device.arena.close();
  expect(ours.tokens).toEqual(reference.tokens);
  expect(ours.text).toBe(reference.text.trim());
  expect(largestGap(ours.logProbabilities, reference.logProbabilities)).toBeLessThan(0.005);
});

describe('the transcriber', async () => {
  const transcriber = await loadTranscriber('whisper-tiny', CPU);
  afterAll(() => transcriber.close());
  const clip = (id: string) => readAudio(clipPath(id), 24_000);
  const joined = (...parts: Float32Array[]) => Float32Array.from(parts.flatMap((part) => [...part]));

  test('gives nothing for silence, and goes on past a long pause', async () => {
    const paused = joined(await clip('prompt-00'), new Float32Array(40 * 24_000), await clip('dolphins-true'));
    const texts = await transcriber.transcribe([new Float32Array(48_000), paused], 24_000);
    expect(texts).toEqual(['', expect.stringMatching(/vaccines.*dolphins live in the ocean/i)]);
  });

  test('hears all of speech that is longer than its window', async () => {
    const long = joined(
      await clip('turn-00'),
      await clip('turn-01'),
      await clip('turn-05'),
      await clip('dolphins-true'),
    );
    const [text] = await transcriber.transcribe([long], 24_000);
    expect(text).toMatch(/lying awake.*new job.*new house.*live in the ocean/is);
  });
});
