// Against Kyutai's runtime: scripts/oracles makes the fixtures.
import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { cachePath } from '../../src/files.js';
import { Conversation, loadModel } from '../../src/index.js';
import { range } from '../../src/lists.js';
import { additionOf, CPU, largestGap, parity, randomModel } from '../support/fixtures.js';

async function replay(name, { frames, steering }, options = {}, forced = false) {
  const model = await loadModel(name, { ...CPU, ...options });
  const talk = new Conversation(model, { greedy: true });
  const passes = frames.map((expected, frame) =>
    talk.step(expected.userCodes, {
      next: frames[frame + 1]?.userCodes,
      add: additionOf(steering, frame),
      force: forced ? expected : undefined,
      lens: true,
      layers: range(model.layerCount),
    }),
  );
  model.close();
  return passes;
}

const tokensOf = (frames) => frames.map(({ textToken, audioCodes }) => [textToken, ...audioCodes]);
const lensOf = (frames) => frames.slice(0, -1).flatMap((frame) => [...frame.logGeneration, ...frame.logPerception]);

async function expectParity(name, reference) {
  const passes = await replay(name, reference);
  expect(tokensOf(passes)).toEqual(tokensOf(reference.frames));
  expect(largestGap(lensOf(passes), lensOf(reference.frames))).toBeLessThan(0.002);
  expect(passes.at(-1).logPerception).toBeUndefined();
  for (const { frame, layers } of reference.hidden) {
    for (const [layer, values] of layers.entries()) {
      expect(largestGap(passes[frame].layers[layer], values)).toBeLessThan(1e-3 * Math.max(1, ...values.map(Math.abs)));
    }
  }
}

describe('greedy at f32, past the end of the context', () => {
  test.each(parity('moshi-pocket').cases)('pocket, $name', (reference) => expectParity('pocket', reference));

  for (const name of ['moshi-aligned', 'moshi-ragged']) {
    const fixture = parity(name);
    test.each(fixture.cases)(`${name}, $name`, (reference) => expectParity(randomModel(fixture), reference));
  }

  const fixture = parity('moshi-aligned');
  test.each([
    { layout: 'split', dtype: 'F32', shards: 1 },
    { layout: 'fused', dtype: 'BF16', shards: 3 },
  ] as const)('from the $layout layout in $dtype, in $shards shards', (options) =>
    expectParity(randomModel(fixture, options), fixture.cases[0]),
  );
});

describe('teacher-forced, the lens stays near the reference', () => {
  const [, reference] = parity('moshi-pocket').cases;
  const meanGap = (passes) => {
    const expected = lensOf(reference.frames);
    return lensOf(passes).reduce((sum, value, n) => sum + Math.abs(value - expected[n]), 0) / expected.length;
  };

  // A gap of 0 would mean that the precision was ignored.
  test.each([
    ['bf16', 0.001, 0.05],
    ['q8', 0.005, 0.15],
    ['q4', 0.05, 1.5],
  ])('at %s', async (precision, least, most) => {
    const gap = meanGap(await replay('pocket', reference, { precision }, true));
    expect(gap).toBeGreaterThan(least);
    expect(gap).toBeLessThan(most);
  });
});

test('quantised weights are cached, and give the same from the cache', async () => {
  const fixture = parity('moshi-aligned');
  const [folder, [reference]] = [randomModel(fixture, { seed: 99 }), fixture.cases];
  const cached = () =>
    readdirSync(cachePath(), { recursive: true }).filter((path) => String(path).includes('-q8')).length;
  const before = cached();
  const first = await replay(folder, reference, { precision: 'q8' });
  expect(cached()).toBeGreaterThan(before);
  expect(await replay(folder, reference, { precision: 'q8' })).toEqual(first);
});
