// What each precision does to pocket's lens, against Kyutai's runtime at f32. Each test prints what it measured.
// TEST_DEVICE adds a GPU, unless it runs in software.
import { describe, expect, test } from 'vitest';
import { loadModel } from '../../src/index.js';
import { range, sum } from '../../src/lists.js';
import { realDevices } from '../support/devices.js';
import { additionOf, parity } from '../support/fixtures.js';

const { frames, steering } = parity('moshi-pocket').cases[1];

describe.each(await realDevices())('on $backend', ({ backend }) => {
  // One row and many rows take different kernels.
  const cases = [
    ['f32', 0.02],
    ['bf16', 0.03],
    ['q8', 0.1],
    ['q4', 1],
  ].flatMap(([precision, most]) => [1, 40].map((slots) => [precision, slots, most]));

  test.each(cases)(
    'at %s in %i slots, teacher-forced and steered, the lens is nearly the same',
    async (precision, slots, most) => {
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
        `${backend}, ${precision}, ${slots}: mean gap ${mean.toFixed(4)}, largest ${Math.max(...gaps).toFixed(3)}`,
      );
      expect(mean).toBeLessThan(most);
    },
  );
});
