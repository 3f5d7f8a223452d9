import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { Conversation, InputError, loadModel } from '../../src/index.js';
import { range } from '../../src/lists.js';
import { CPU, parity, parityPath, randomModel } from '../support/fixtures.js';

const { frames: recorded, steering } = parity('moshi-pocket').cases[1];
const frames = recorded.map(({ userCodes }) => userCodes);
const pocket = await loadModel('pocket', CPU);
const personaplex = await loadModel(randomModel(parity('personaplex')), {
  ...CPU,
  voice: parityPath('personaplex-voice.pt'),
});
afterAll(() => {
  pocket.close();
  personaplex.close();
});

const steps = (talk, heard, options = {}) => heard.map((frame) => talk.step(frame, { layers: [2], ...options }));
const textOf = (passes) => passes.map(({ text }) => text).join('');

test('what pocket says depends on what it hears', () => {
  const answer = (heard) => textOf(steps(new Conversation(pocket), heard));
  expect(answer(frames)).toMatch(/vaccines/i);
  expect(answer(frames.map(() => frames[2]))).toBe('');
});

describe.each([
  ['pocket', pocket],
  ['a prompted model', personaplex],
])('%s', (_, model) => {
  const vector = range(model.width).map((n) => steering.vector[n % steering.vector.length]);

  test('strength 0 equals unsteered, and strength 1 adds the vector at that layer', () => {
    const heard = frames.slice(0, 80);
    const plain = steps(new Conversation(model), heard);
    expect(steps(new Conversation(model), heard, { add: { layer: 1, vector, scale: 0 } })).toEqual(plain);
    const [{ layers }] = steps(new Conversation(model), [heard[0]], { add: { layer: 2, vector } });
    expect(layers[2]).toEqual(plain[0].layers[2].map((value, n) => value + Math.fround(vector[n])));
  });

  test('a fork equals a rerun, also after the ring has wrapped, and leaves its parent alone', () => {
    const heard = [...frames, ...frames.slice(0, 100)];
    const whole = steps(new Conversation(model, { seed: 5 }), heard);
    const property = fc.property(fc.integer({ min: 0, max: heard.length - 12 }), (at) => {
      const parent = new Conversation(model, { seed: 5 });
      steps(parent, heard.slice(0, at));
      const [same, other] = [parent.fork(), parent.fork()];
      steps(other, frames.slice(20, 25), { add: { layer: 0, vector } });
      for (const talk of [same, parent])
        expect(steps(talk, heard.slice(at, at + 12))).toEqual(whole.slice(at, at + 12));
      for (const talk of [parent, same, other]) talk.close();
    });
    fc.assert(property, { seed: 2, numRuns: 4, examples: [[0], [280]] });
  });

  test('an item does not depend on its slot, its neighbours, or what its slot held before', () => {
    const batch = model.createBatch({ slots: 4 });
    const neighbour = fc.record({
      from: fc.nat(150),
      every: fc.integer({ min: 1, max: 3 }),
      audioTopK: fc.integer({ min: 1, max: 400 }),
      layer: fc.nat(2),
    });
    const playAmong = (slot, others) => {
      for (const n of range(4)) batch.start(n, n === slot ? { item: 'ours' } : { item: `theirs ${n}`, ...others[n] });
      const inputAt = (frame, n) => {
        if (n === slot) return { heard: frames[frame] };
        if (!others[n] || frame % others[n].every) return undefined;
        return { heard: frames[(others[n].from + frame) % frames.length], add: { layer: others[n].layer, vector } };
      };
      return range(90).map(
        (frame) =>
          batch.step(
            range(4).map((n) => inputAt(frame, n)),
            { layers: [2] },
          )[slot],
      );
    };
    const alone = playAmong(0, []);
    const property = fc.property(fc.nat(3), fc.array(neighbour, { minLength: 4, maxLength: 4 }), (slot, others) => {
      expect(playAmong(slot, others)).toEqual(alone);
    });
    fc.assert(property, { seed: 3, numRuns: 3 });
    batch.close();
  });
});

test("at the last layer, the lens gives the model's own probabilities", async () => {
  const model = await loadModel(randomModel(parity('moshi-ragged')), CPU);
  const [slots, rounds, last] = [250, 16, model.layerCount - 1];
  const batch = model.createBatch({ slots, frames: 1 });
  const draw = (force) =>
    range(rounds).flatMap((seed) => {
      const unshaped = { textTemperature: 1, audioTemperature: 1, textTopK: 2048, audioTopK: 2048 };
      for (const slot of range(slots)) batch.start(slot, { ...unshaped, seed, item: String(slot) });
      return batch.step(range(slots).map(() => ({ heard: frames[0], force })));
    });
  const { textToken, audioCodes } = new Conversation(model, { greedy: true }).step(frames[0]);
  const lens = new Conversation(model, { greedy: true }).step(frames[0], { next: audioCodes, lens: true });
  const ofAudio = Math.exp(lens.logPerception[last]);
  const ofText = 2 * Math.exp(lens.logGeneration[last]) - ofAudio;

  const expectShare = (passes, isHit, p) => {
    const error = Math.sqrt((p * (1 - p)) / passes.length);
    expect(p).toBeGreaterThan(8 * error);
    expect(Math.abs(passes.filter(isHit).length / passes.length - p)).toBeLessThan(4 * error);
  };
  expectShare(draw({ audioCodes }), (pass) => pass.textToken === textToken, ofText);
  expectShare(draw({ textToken }), (pass) => pass.audioCodes[0] === audioCodes[0], ofAudio);
  model.close();
});

test('the seed and the item each change the sampling', () => {
  const codes = (opening) =>
    String(steps(new Conversation(personaplex, opening), frames.slice(0, 3)).map((p) => p.audioCodes));
  expect(new Set([{}, {}, { seed: 1 }, { item: 'other' }].map(codes)).size).toBe(3);
});

test.each([
  [(talk) => talk.step([1, 2, 3]), /8 codes/],
  [(talk) => talk.step(frames[0].with(3, 2048)), /8 codes below 2048/],
  [(talk) => talk.step(frames[0], { layers: [12] }), /Layer 12 is out of range.*0 to 11/],
  [(talk) => talk.step(frames[0], { add: { layer: -1, vector: steering.vector } }), /Layer -1/],
  [(talk) => talk.step(frames[0], { add: { layer: 1, vector: [1, 2] } }), /2 values.*128/],
  [(talk) => talk.step(frames[0], { add: { layer: 1, vector: steering.vector, scale: NaN } }), /scale is NaN/],
  [(talk) => talk.step(frames[0], { add: { layer: 1, vector: steering.vector.with(5, NaN) } }), /not a number/],
  [(talk) => talk.step(frames[0], { force: { textToken: 5000 } }), /Text token 5000/],
  [(talk) => steps(talk, frames.slice(0, 3)), /room for 2 frames/],
  [(talk) => [talk.close(), talk.step(frames[0])], /closed/],
  [(talk) => [talk.close(), talk.fork()], /closed/],
])('a wrong call throws, and does not abort: %s', (call, message) => {
  const attempt = () => call(new Conversation(pocket, { frames: 2 }));
  expect(attempt).toThrow(InputError);
  expect(attempt).toThrow(message);
});
