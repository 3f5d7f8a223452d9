import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { encodeGguf, readGguf } from '../../src/checkpoints/gguf.js';
import { createSteering, readVector } from '../../src/index.js';
import { range } from '../../src/lists.js';
import { detectOnsets, wasSpeaking } from '../../src/steering/trigger.js';
import { encodeVector } from '../../src/steering/vector.js';
import { scratch } from '../support/fixtures.js';

const vector = {
  directions: range(3).map((layer) => Float32Array.of(layer + 0.1, -1 / 3)),
  model: { name: 'tiny', family: 'moshi', identity: 'a'.repeat(64) },
  schedule: { layer: 2, strength: 1.2, spanFrames: 3 },
  fit: { labels: { logThresholds: { generation: -7.5, perception: -6 } }, settings: { limit: 4 } },
};
const model = { layerCount: 3, width: 2, info: vector.model, preset: vector.schedule };

function saved(bytes: Uint8Array) {
  const path = join(scratch(), 'vector.gguf');
  writeFileSync(path, bytes);
  return path;
}

describe('vector.gguf', () => {
  test('keeps everything, layer 0 included', async () => {
    expect(await readVector(saved(await encodeVector(vector)))).toEqual(vector);
  });

  test('is a llama.cpp control vector whose direction.N is layer N', async () => {
    const { metadata, tensors } = await readGguf(saved(await encodeVector(vector)));
    expect(metadata).toMatchObject({
      'general.architecture': 'controlvector',
      'controlvector.model_hint': 'moshi',
      'controlvector.layer_count': 2,
    });
    expect(tensors).toEqual({ 'direction.1': vector.directions[1], 'direction.2': vector.directions[2] });
  });

  test.each([
    [{}, /not a perception vector/],
    [{ 'bargein.version': { u32: 2 } }, /format version 2.*Upgrade/],
    [{ 'bargein.version': { u32: 1 } }, /damaged/],
  ])('with the keys %j is refused', async (keys, message) => {
    const path = saved(
      await encodeGguf({ 'general.architecture': 'controlvector', ...keys }, { 'direction.1': vector.directions[1] }),
    );
    await expect(readVector(path)).rejects.toThrow(message);
  });
});

describe('steering', () => {
  test('span 3 gives weights 1, 2/3 and 1/3, and nothing outside it', async () => {
    const steering = await createSteering(model, { vector, strength: 6 });
    const scales = [-1, 0, 1, 2, 3].map((elapsed) => steering?.additionAt(elapsed)?.scale);
    expect(scales).toEqual([undefined, 6, expect.closeTo(4, 12), expect.closeTo(2, 12), undefined]);
    expect(steering?.additionAt(0)).toMatchObject({ layer: 2, vector: vector.directions[2] });
  });

  test('a vector from another checkpoint is refused unless allowed, and one of another size always', async () => {
    const other = { ...model, info: { ...model.info, identity: 'b'.repeat(64) } };
    await expect(createSteering(other, { vector })).rejects.toThrow(/another checkpoint.*--allow-other-checkpoint/);
    expect((await createSteering(other, { vector, allowOtherCheckpoint: true }))?.settings.layer).toBe(2);
    await expect(createSteering({ ...other, width: 4 }, { vector, allowOtherCheckpoint: true })).rejects.toThrow(
      /width 2/,
    );
  });

  test('a schedule without a vector is an error, not an unsteered run', () =>
    expect(createSteering(model, { strength: 2 })).rejects.toThrow(/without a vector/));
});

describe('the energy detector', () => {
  const clock = { sampleRate: 50, frameSamples: 4 };
  const audioOf = (pattern: string) =>
    Float32Array.from([...pattern].flatMap((mark) => new Array(4).fill(mark === '#' ? 0.02 : 0.005)));

  test('fires at the first loud frame after a pause, and not before it is armed', () => {
    const audio = audioOf('..###..##.......#.#');
    expect(detectOnsets(clock, audio)).toEqual([2, 16]);
    expect(detectOnsets(clock, audio, 9)).toEqual([16]);
  });

  test('is causal: later audio never changes an earlier onset', () => {
    const pattern = fc.array(fc.constantFrom('#', '.', '....'), { maxLength: 30 }).map((marks) => marks.join(''));
    const property = fc.property(pattern, pattern, (past, future) => {
      const early = detectOnsets(clock, audioOf(past + future)).filter((frame) => frame < past.length);
      expect(early).toEqual(detectOnsets(clock, audioOf(past)));
    });
    fc.assert(property, { seed: 5 });
  });

  test('a speaker counts as speaking for half a second after its last sound', () => {
    expect([1, 2, 7, 8].map((frame) => wasSpeaking(clock, audioOf('.#........'), frame))).toEqual([
      false,
      true,
      true,
      false,
    ]);
  });
});
