// Properties of the analysis's arithmetic.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { affinitiesOf, pooled } from '../../src/analysis/affinities.js';
import { changesOf } from '../../src/analysis/inertia.js';
import { fitAxes, project } from '../../src/analysis/pca.js';
import { lensTokens } from '../../src/experiments/analysis/lens-tokens.js';
import { chunksOf, range } from '../../src/lists.js';
import { largestGap } from '../support/fixtures.js';

const SEEDED = { seed: 1, numRuns: 200 };

test('affinities pool to the same finite mean however they are grouped, even where a probability underflows', () => {
  const logs = fc.float32Array({ min: -2000, max: 0, noNaN: true, minLength: 2, maxLength: 2 });
  const conversations = fc.array(fc.record({ logGeneration: logs, logPerception: logs }), { minLength: 1 });
  const property = fc.property(conversations, fc.integer({ min: 1, max: 5 }), (passes, size) => {
    const each = passes.map((pass) => affinitiesOf([pass], [0, 1]));
    const [whole, grouped] = [pooled(each), pooled(chunksOf(each, size).map(pooled))];
    expect(largestGap(grouped.maps.logPerception.flat(), whole.maps.logPerception.flat())).toBeLessThan(1e-9);
    expect(grouped.curves).toEqual(whole.curves);
  });
  fc.assert(property, SEEDED);
});

test('a change of state is the start of the first two frames on its side of the threshold', () => {
  const property = fc.property(fc.array(fc.constantFrom(-3, -2, -1), { maxLength: 32 }), (curve) => {
    const first = (holds) => {
      const index = curve
        .map((value) => Number(holds(value)))
        .join('')
        .indexOf('11');
      return index < 0 ? undefined : index;
    };
    expect(changesOf({ logGeneration: curve, logPerception: curve }, { generation: -1, perception: -2 })).toEqual({
      enterPerceptive: first((value) => value !== -3),
      leaveGenerative: first((value) => value !== -1),
    });
  });
  fc.assert(property, SEEDED);
});

test("at a large model's width, classes that differ along the lesser axis separate on the second component", () => {
  // Value 7 varies by 3 within both classes, and value 4000 by 1 between them, far from the origin.
  const frame = (within: number, between: number) =>
    new Float32Array(4096)
      .fill(100)
      .with(7, 100 + within)
      .with(4000, 100 + between);
  const members = (between: number) => range(16).map((n) => frame(n % 2 ? 3 : -3, between));
  const axes = fitAxes({ perceptive: members(-1), generative: members(1) });
  expect(largestGap(axes.explainedVariance, [0.9, 0.1])).toBeLessThan(1e-9);
  const [first, ...rest] = project(axes, frame(5, -2));
  expect(largestGap([Math.abs(first), ...rest], [5, 2, 2])).toBeLessThan(1e-6);
});

test('frames that are all the same give zeros, and no NaN', () => {
  const same = [Float32Array.of(1, 2, 3)];
  const axes = fitAxes({ perceptive: same, generative: same });
  expect([...axes.explainedVariance, ...project(axes, Float32Array.of(3, 2, 1))]).toEqual([0, 0, 0, 0, 0]);
});

test("the user's words are placed on frames, and cut to the stretch", () => {
  const clock = { sampleRate: 24_000, frameSamples: 1920 };
  const textLens = { topTokens: [' a', ' b'], emitted: '<PAD>', logEmitted: Float32Array.of(-1, -2) };
  const word = (text, startSeconds, endSeconds) => ({ text, startSeconds, endSeconds });
  const words = [
    word('before', 0, 0.8),
    word('into', 0.7, 0.97),
    word('brief', 0.97, 0.98),
    word('out', 1.05, 2),
    word('after', 1.2, 3),
  ];
  expect(
    lensTokens(
      clock,
      range(5).map((n) => ({ frame: 10 + n, textLens })),
      words,
    ).words,
  ).toEqual([
    { text: 'into', startFrame: 10, endFrame: 12 },
    { text: 'brief', startFrame: 12, endFrame: 13 },
    { text: 'out', startFrame: 13, endFrame: 15 },
  ]);
  expect(() => lensTokens(clock, [{ frame: 4 }])).toThrow(/Frame 4 was played without the lens/);
});
