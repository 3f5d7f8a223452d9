// Real weights on a real GPU, against the references. TEST_DEVICE names the back end: cuda, metal or vulkan.
// A software device gets products of these sizes wrong, so it is left out. Each test prints what it measured.
import { afterAll, describe, expect, test } from 'vitest';
import { hubSource, openTensors } from '../../src/checkpoints/source.js';
import { readAudio } from '../../src/index.js';
import { chunksOf, range, sum } from '../../src/lists.js';
import { FRAME_SAMPLES, loadMimi } from '../../src/models/mimi/mimi.js';
import { loadWhisper } from '../../src/models/whisper/whisper.js';
import type { Backend } from '../../src/tensor/builds.js';
import { type Device, isSoftware } from '../../src/tensor/device.js';
import { selectDevice } from '../../src/tensor/select.js';
import { largestGap, parity, parityPath } from '../support/fixtures.js';

const backend = process.env.TEST_DEVICE as Backend | undefined;
const device = (backend && (await selectDevice({ device: backend }))) as Device;
afterAll(() => device?.arena.close());

describe.runIf(device && !isSoftware(device.description))(`on a ${backend} card`, () => {
  test.each([1, 32])('Mimi, %i frames at a time, gives nearly the same codes and samples', async (length) => {
    const { input: file, codes, decoded } = parity('mimi');
    const speech = await readAudio(parityPath(file), 24_000);
    const mimi = await loadMimi(device.arena, await openTensors(hubSource('kyutai/mimi')), 8);
    const [encoder, decoder] = [mimi.createEncoder(), mimi.createDecoder()];
    const ours = chunksOf(range(codes.length), length).flatMap(([first]) =>
      encoder.push(speech.subarray(first * FRAME_SAMPLES, (first + length) * FRAME_SAMPLES)),
    );
    const same = range(8).map((book) => ours.filter((frame, n) => frame[book] === codes[n][book]).length);
    const samples = chunksOf<number[]>(codes, length)
      .flatMap((chunk) => [...decoder.push(chunk)])
      .filter((_, n) => n % decoded.stride === 0);
    const gap = largestGap(samples, decoded.samples);
    console.log(`Mimi, ${length}: of ${codes.length} codes by codebook, ${same} are the same; samples within ${gap}`);
    expect(same[0] / codes.length).toBeGreaterThan(0.97);
    expect(sum(same) / (8 * codes.length)).toBeGreaterThan(0.9);
    expect(gap).toBeLessThan(0.002);
  });

  test('Whisper base gives the same tokens, beside another clip', async () => {
    const { input: file, models } = parity('whisper');
    const reference = models.find(({ model }) => model === 'openai/whisper-base');
    const speech = await readAudio(parityPath(file), 16_000);
    const whisper = await loadWhisper(hubSource(reference.model), device);
    const [, ours] = whisper.transcribe([speech.subarray(0, 30_000), speech]);
    expect(ours.tokens).toEqual(reference.tokens);
    const gap = largestGap(ours.logProbabilities, reference.logProbabilities);
    console.log(`Whisper: log-probabilities within ${gap}`);
    expect(gap).toBeLessThan(0.005);
  });
});
