// Against the streaming Mimi of Kyutai's runtime, on its real weights, for longer than its 10 s window.
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { readAudio } from '../../src/audio/read.js';
import { hubSource, openTensors } from '../../src/checkpoints/source.js';
import { cachedEncoder } from '../../src/models/mimi/cached-encoder.js';
import { FRAME_SAMPLES, loadMimi } from '../../src/models/mimi/mimi.js';
import { selectDevice } from '../../src/tensor/select.js';
import { CPU, largestGap, parity, parityPath } from '../support/fixtures.js';

const reference = parity('mimi');
const speech = await readAudio(parityPath(reference.input), 24_000);
const { arena } = await selectDevice(CPU);
const mimi = await loadMimi(arena, await openTensors(hubSource('kyutai/mimi')), 8);
afterAll(() => arena.close());

const sampled = (samples) => samples.filter((_, n) => n % reference.decoded.stride === 0);

test("encodes to the reference's codes", () => {
  expect(mimi.createEncoder().push(speech)).toEqual(reference.codes);
});

test("decodes to the reference's samples", () => {
  const samples = mimi.createDecoder().push(reference.codes);
  expect(samples.length).toBe(reference.decoded.length);
  expect(largestGap(sampled(samples), reference.decoded.samples)).toBeLessThan(1e-4);
});

test('gives the same however a stream is cut, down to single frames', () => {
  const [encoder, decoder] = [mimi.createEncoder(), mimi.createDecoder()];
  const cuts = fc.array(fc.oneof(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 40 })), {
    minLength: 2,
    maxLength: 3,
  });
  const property = fc.property(cuts, (lengths) => {
    encoder.reset();
    decoder.reset();
    const [codes, samples] = [[], []];
    for (const length of lengths) {
      const [from, to] = [codes.length, codes.length + length];
      codes.push(...encoder.push(speech.subarray(from * FRAME_SAMPLES, to * FRAME_SAMPLES)));
      samples.push(decoder.push(reference.codes.slice(from, to)));
    }
    expect(codes).toEqual(reference.codes.slice(0, codes.length));
    const ours = sampled(samples.flatMap((part) => [...part]));
    expect(largestGap(ours, reference.decoded.samples.slice(0, ours.length))).toBeLessThan(1e-4);
  });
  fc.assert(property, { seed: 1, numRuns: 4, examples: [[[1, 1, 1, 2, 1]]] });
});

test('the short cut through digital silence gives the codes of silence that is not quite zero', () => {
  // Speech runs up to the edge of the silent chunks, and on from it.
  const withGap = (value: number) =>
    speech.slice(0, 110 * FRAME_SAMPLES).fill(value, 32 * FRAME_SAMPLES, 96 * FRAME_SAMPLES);
  expect(mimi.createEncoder().push(withGap(0))).toEqual(mimi.createEncoder().push(withGap(1e-20)));
});

test('so does silence of any length, anywhere in a chunk', () => {
  const edges = fc.array(fc.integer({ min: 0, max: 70 * FRAME_SAMPLES }), { minLength: 3, maxLength: 3 });
  const property = fc.property(edges, (samples) => {
    const [start, end, again] = samples.toSorted((a, b) => a - b);
    const withGaps = (value: number) =>
      speech
        .slice(0, 70 * FRAME_SAMPLES)
        .fill(value, 0, start)
        .fill(value, end, again);
    expect(mimi.createEncoder().push(withGaps(0))).toEqual(mimi.createEncoder().push(withGaps(1e-20)));
  });
  const inFrames = (...frames: number[]) => [frames.map((frame) => frame * FRAME_SAMPLES)];
  fc.assert(property, {
    seed: 1,
    numRuns: 6,
    examples: [inFrames(0, 5, 40), inFrames(0, 29, 62), inFrames(37, 42, 70)],
  });
});

test('recordings that begin alike, or come from the cache, get the codes that they would get alone', () => {
  const encode = cachedEncoder(mimi, 'cpu');
  const whole = speech.subarray(0, 50 * FRAME_SAMPLES);
  // The last does not share what it claims to.
  const recordings = [50, 40, 45, 20].map((frame) => whole.slice().fill(0, frame * FRAME_SAMPLES));
  const alone = recordings.map((audio) => mimi.createEncoder().push(audio));
  for (const _ of ['encoded', 'cached'])
    expect(recordings.map((audio) => encode(audio, { sharedFrames: 40 }))).toEqual(alone);
});
