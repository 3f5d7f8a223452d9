// Real weights on a real GPU, against the references. TEST_DEVICE names the back end: cuda, metal or vulkan.
// A software device gets products of these sizes wrong, so it is left out. Each test prints what it measured.
import { afterAll, describe, expect, test } from 'vitest';
import { hubSource, openTensors } from '../../src/checkpoints/source.js';
import { loadModel, readAudio } from '../../src/index.js';
import { chunksOf, range, sum } from '../../src/lists.js';
import { FRAME_SAMPLES, loadMimi } from '../../src/models/mimi/mimi.js';
import { loadWhisper } from '../../src/models/whisper/whisper.js';
import type { Backend } from '../../src/tensor/builds.js';
import { type Device, isSoftware } from '../../src/tensor/device.js';
import { selectDevice } from '../../src/tensor/select.js';
import { additionOf, largestGap, parity, parityPath } from '../support/fixtures.js';

const backend = process.env.TEST_DEVICE as Backend | undefined;
const device = (backend && (await selectDevice({ device: backend }))) as Device;
afterAll(() => device?.arena.close());

describe.runIf(device && !isSoftware(device.description))(`on a ${backend} card`, () => {
  // One row and many rows take different kernels.
  test.each([
    ['f32', 1, 0.02],
    ['f32', 40, 0.005],
    ['bf16', 1, 0.03],
    ['bf16', 40, 0.03],
    ['q8', 1, 0.1],
    ['q8', 40, 0.1],
  ] as const)(
    'pocket at %s in %i slots, teacher-forced and steered, has the same lens',
    async (precision, slots, most) => {
      const { frames, steering } = parity('moshi-pocket').cases[1];
      const model = await loadModel('pocket', { device: backend, precision });
      const batch = model.createBatch({ slots });
      for (const slot of range(slots)) batch.start(slot);
      const gaps = frames.slice(0, -1).flatMap((expected, frame) => {
        const { userCodes: heard } = expected;
        const given = { heard, next: frames[frame + 1].userCodes, add: additionOf(steering, frame), force: expected };
        const pass = batch.step(new Array(slots).fill(given), { lens: true }).at(-1);
        return ['logGeneration', 'logPerception'].flatMap((name) =>
          expected[name].map((value, layer) => Math.abs(value - pass?.[name][layer])),
        );
      });
      model.close();
      const mean = sum(gaps) / gaps.length;
      console.log(
        `pocket, ${precision}, ${slots}: mean gap ${mean.toFixed(4)}, largest ${Math.max(...gaps).toFixed(3)}`,
      );
      expect(mean).toBeLessThan(most);
    },
  );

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
