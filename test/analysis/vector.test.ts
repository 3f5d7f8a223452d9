// Labels and equation 6, against the same method on Kyutai's runtime.
import { describe, expect, test } from 'vitest';
import { addTo, emptySums, meanDifference } from '../../src/analysis/class-sums.js';
import { labelFrames, logMeanOver } from '../../src/analysis/labels.js';
import { Conversation, loadModel } from '../../src/index.js';
import { range } from '../../src/lists.js';
import { CPU, largestGap, parity } from '../support/fixtures.js';

const reference = parity('moshi-pocket-vector');
const model = await loadModel('pocket', CPU);
const frames = reference.conversations.flatMap(({ userCodes, listening, speaking }) => {
  const talk = new Conversation(model, { greedy: true });
  return userCodes.slice(0, -1).map((heard, frame) => {
    const pass = talk.step(heard, { next: userCodes[frame + 1], lens: true, layers: range(model.layerCount) });
    return {
      layers: pass.layers,
      logGeneration: logMeanOver(pass.logGeneration, model.preset.labelLayers),
      logPerception: logMeanOver(pass.logPerception, model.preset.labelLayers),
      talker: speaking.includes(frame) ? 'model' : listening.includes(frame) ? 'user' : null,
    };
  });
});
model.close();

test("pocket's preset is the one in its model card", () => {
  expect(model.preset).toMatchObject({
    layer: 8,
    strength: 5.5,
    spanFrames: 3,
    labelLayers: [4, 9],
    responseSeconds: 6,
  });
});

test('the default thresholds and classes are the same', () => {
  const { logThresholds, classes } = labelFrames(frames).summary;
  expect(logThresholds?.generation).toBeCloseTo(reference.thresholds.generation.log, 3);
  expect(logThresholds?.perception).toBeCloseTo(reference.thresholds.perception.log, 3);
  expect([classes.perceptive.frames, classes.generative.frames]).toEqual([
    reference.counts.perceptive,
    reference.counts.generative,
  ]);
});

test.each(['affinity', 'activity'] as const)('the vector from labels by %s is the same at every layer', (labels) => {
  const { stateOf } = labelFrames(frames, { labels });
  const sums = emptySums(model.layerCount, model.width);
  for (const frame of frames) if (stateOf(frame)) addTo(sums[stateOf(frame)], frame.layers);
  for (const [layer, direction] of meanDifference(sums).entries()) {
    const expected = reference.vectors[labels][layer];
    expect(largestGap(direction, expected)).toBeLessThan(1e-4 * Math.hypot(...expected));
  }
});

describe('labels that mean nothing are refused, with what to change', () => {
  test('poor agreement', () => {
    const swapped = frames.map((frame, n) => ({ ...frame, talker: n % 2 ? 'user' : 'model' }));
    expect(() => labelFrames(swapped)).toThrow(/talking in only \d\d% of the perceptive frames.*--labels activity/);
  });

  test('an empty class', () => {
    expect(() => labelFrames(frames, { perceptionThreshold: 0 })).toThrow(/No frame is perceptive.*perception 0.00/);
  });

  test('a model that never speaks', () => {
    expect(() => labelFrames(frames.filter(({ talker }) => talker !== 'model'))).toThrow(/never spoke/);
  });
});
