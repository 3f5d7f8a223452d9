// The analyses of pocket, against the same ones from Kyutai's runtime and NumPy (scripts/oracles/analysis_fixture.py).
import { afterAll, describe, expect, test } from 'vitest';
import { Conversation } from '../../src/conversation/conversation.js';
import { lensExample } from '../../src/experiments/analysis/examples.js';
import { readOnsets } from '../../src/experiments/analysis/onsets.js';
import { separation } from '../../src/experiments/analysis/separation.js';
import { attentionOf, inertiaOf } from '../../src/experiments/analysis/summary.js';
import { turnTaking } from '../../src/experiments/analysis/turn-taking.js';
import { openJob } from '../../src/experiments/job.js';
import { loadModel } from '../../src/models/load.js';
import { createSteering } from '../../src/steering/steering.js';
import { CPU, largestGap, parity, scratch } from '../support/fixtures.js';

const reference = parity('analysis');
const fitted = parity('moshi-pocket-vector');
const model = await loadModel('pocket', CPU);
afterAll(() => model.close());
const job = openJob(model, { out: scratch(), greedy: true }, []);
const meansOf = (estimates) => estimates.map(({ mean }) => mean);

function expectAffinities(actual, expected) {
  for (const affinity of ['logGeneration', 'logPerception']) {
    expect(largestGap(actual[affinity].flat(), expected[affinity].flat())).toBeLessThan(0.005);
    expect(largestGap(meansOf(actual.curves[affinity]), expected.curves[affinity])).toBeLessThan(0.005);
  }
}

describe("turn by turn, with the reference's tokens", () => {
  const turns = reference.turns.map(({ id, frames, userTalks, textTokens, audioCodes, perceptive, generative }) => ({
    id,
    frames,
    userTalks,
    recorded: textTokens.slice(0, -1).map((textToken, frame) => ({
      textToken,
      audioCodes: audioCodes[frame],
      talker: [0, 3].includes(textToken) ? null : 'model',
      state: perceptive.includes(frame) ? 'perceptive' : generative.includes(frame) ? 'generative' : undefined,
    })),
  }));

  test('the mean affinities around the end of the turn, from groups of unequal size', async () => {
    const affinities = await turnTaking(job, turns, 3);
    expect(affinities).toMatchObject({ firstFrame: -50, conversations: 4 });
    expectAffinities(affinities, reference.turnTaking);
  });

  test('the top tokens, and the probability of the emitted one', async () => {
    const example = await lensExample(job, { id: turns[0].id, text: '' }, turns[0], []);
    for (const [name, expected] of Object.entries(reference.lens)) {
      const { firstFrame, emitted, topTokens, logEmitted } = example[name];
      expect([firstFrame, emitted]).toEqual([expected.firstFrame, expected.emitted]);
      expect(topTokens).toEqual(expected.topTokens.map((row) => row.map((token) => token ?? expect.any(String))));
      expect(largestGap(logEmitted.flat(), expected.logEmitted.flat())).toBeLessThan(0.005);
    }
  });

  test('the components, and the points and accuracies of held-out conversations', async () => {
    const pca = await separation(job, turns, (frame) => frame.state, 3);
    expect(pca).toMatchObject({ fitted: { conversations: 2 }, heldOut: { conversations: 2 } });
    expect(pca.layers).toHaveLength(12);
    for (const { layer, explainedVariance, points, accuracy } of pca.layers) {
      const expected = reference.pca[layer];
      const { firstComponent, secondComponent, meanDifference } = accuracy;
      expect(largestGap(explainedVariance, expected.explainedVariance)).toBeLessThan(1e-4);
      expect(largestGap(meansOf([firstComponent, secondComponent, meanDifference]), expected.accuracy)).toBeLessThan(
        1e-4,
      );
      expect(meanDifference).toMatchObject({ n: pca.heldOut.frames, clusters: 2 });
      for (const state of ['perceptive', 'generative']) {
        expect(largestGap(points[state].slice(0, 8).flat(), expected.points[state].flat())).toBeLessThan(0.01);
      }
    }
  });

  test("a pass's attention, as the context fills and the cache's ring wraps", () => {
    const talk = new Conversation(model);
    const attention = { layer: 9, frames: 300 };
    const passes = turns[0].recorded.map((force, frame) => talk.step(turns[0].frames[frame], { force, attention }));
    for (const { frame, back } of reference.weights)
      expect(largestGap(passes[frame].attention, back)).toBeLessThan(1e-4);
  });
});

describe('around the onset, in groups of unequal size', async () => {
  const directions = fitted.vectors.affinity.map((values) => Float32Array.from(values));
  const steering = await createSteering(model, { vector: { directions, model: model.info, schedule: model.preset } });
  const items = reference.items.map((item) => ({ ...item, query: { id: item.id }, timeline: { query: item.query } }));
  const clusters = reference.items.map(({ id }) => id);
  const settings = { layer: 9, laterFrames: 12 };
  const readings = await readOnsets(job, items, { width: 2, steering, attention: settings });
  const { generation, perception } = fitted.thresholds;
  const inertia = inertiaOf(readings, clusters, { generation: generation.log, perception: perception.log });
  const attention = attentionOf(readings, clusters, settings);
  const meanOf = (values: number[]) => (values[0] + values[1] + values[2]) / 3;

  test.each(Object.entries(reference.conditions))('%s: affinities, delays and attention', (condition, expected) => {
    expectAffinities(inertia.affinities[condition], expected.affinities);
    for (const change of ['enterPerceptive', 'leaveGenerative']) {
      const { frames, never } = inertia[change].conditions[condition];
      expect(frames.mean).toBeCloseTo(meanOf(expected[change]), 2);
      expect(never).toBe(expected[change].filter((delay) => delay === 30).length);
    }
    const { weights, scores, summary } = attention.conditions[condition];
    expect(largestGap(weights.flat(), expected.weights.flat())).toBeLessThan(1e-4);
    expect(largestGap(meansOf(scores), expected.scores)).toBeLessThan(1e-4);
    expect(summary.mean).toBeCloseTo(expected.summary, 4);
  });

  test.each([
    ['interruption', 'interruption', 'no-interruption'],
    ['steering', 'steered', 'interruption'],
  ])('the difference for %s is %s minus %s', (difference, from, less) => {
    const [a, b] = [reference.conditions[from], reference.conditions[less]];
    expect(attention.differences[difference].mean).toBeCloseTo(a.summary - b.summary, 4);
    for (const change of ['enterPerceptive', 'leaveGenerative']) {
      const paired = a[change].map((delay, n) => delay - b[change][n]);
      const variance = (3 / 2) * meanOf(paired.map((value) => (value - meanOf(paired)) ** 2));
      expect(inertia[change].differences[difference].mean).toBeCloseTo(meanOf(paired), 2);
      expect(inertia[change].differences[difference].standardError ?? 0).toBeCloseTo(Math.sqrt(variance / 3), 2);
    }
  });
});
