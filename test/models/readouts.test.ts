// What must hold of the attention and top-token readouts in any model. test/analysis/parity.test.ts has their values.
import { describe, expect, test } from 'vitest';
import { Conversation } from '../../src/conversation/conversation.js';
import { range, sum } from '../../src/lists.js';
import { loadModel } from '../../src/models/load.js';
import { CPU, largestGap, parity, randomModel } from '../support/fixtures.js';

const heardAt = (frame: number) => range(8).map((codebook) => (frame * 131 + codebook * 17) % 2048);
const attention = { layer: 1, frames: 60 };

describe.each(['moshi-aligned', 'moshi-ragged'])('%s', (name) => {
  const fixture = parity(name);
  const folder = randomModel(fixture);

  test.each(['f32', 'bf16'] as const)('at %s, reading changes nothing that the model says', async (precision) => {
    const model = await loadModel(folder, { ...CPU, precision });
    const [plain, read] = [new Conversation(model, { seed: 3 }), new Conversation(model, { seed: 3 })];
    for (const frame of range(30)) {
      const pass = read.step(heardAt(frame), { lens: true, attention, layers: [2] });
      expect(pass).toMatchObject(plain.step(heardAt(frame), { layers: [2] }));
      const inSight = Math.min(frame + 1, fixture.sizes.context);
      expect(sum([...pass.attention])).toBeCloseTo(1, 5);
      expect(pass.attention.findLastIndex((weight) => weight > 0)).toBe(inSight - 1);
    }
    model.close();
  });

  test("a slot's attention is its own, wherever its neighbours are", async () => {
    const model = await loadModel(folder, CPU);
    const alone = new Conversation(model, { greedy: true });
    const expected = range(24).map((frame) => alone.step(heardAt(frame), { attention }));
    const batch = model.createBatch({ slots: 3 });
    const starts = [9, 0, 4];
    for (const slot of range(3)) batch.start(slot, { greedy: true });
    for (const step of range(24)) {
      const inputs = starts.map(
        (start) => expected[step - start] && { heard: heardAt(step - start), force: expected[step - start] },
      );
      for (const pass of batch.step(inputs, { attention }).filter(Boolean)) {
        expect(largestGap(pass.attention, expected[pass.frame].attention)).toBeLessThan(1e-4);
      }
    }
    model.close();
  });
});

test("PersonaPlex's first frame attends to its prompt, over one position fewer than its context", async () => {
  const fixture = parity('personaplex');
  const folder = randomModel(fixture, { config: { ...fixture.config, context: 10 } });
  const model = await loadModel(folder, { ...CPU, voice: 'none', textPrompt: 'Be brief and be kind.' });
  const pass = new Conversation(model).step(heardAt(0), { attention });
  model.close();
  expect(pass.frame).toBe(0);
  expect(sum([...pass.attention])).toBeCloseTo(1, 5);
  expect(pass.attention.findLastIndex((weight) => weight > 0)).toBe(8);
});

test("a greedy pass emits the last layer's top token, padding is named, and a wrong request is refused", async () => {
  const model = await loadModel('pocket', CPU);
  const talk = new Conversation(model, { greedy: true });
  const { textLens } = talk.step(heardAt(0), { lens: true });
  expect(textLens.topTokens.at(-1)).toBe(textLens.emitted);
  const named = [0, 3].map((textToken) => talk.step(heardAt(1), { lens: true, force: { textToken } }));
  expect(named.map((pass) => [pass.text, pass.textLens.emitted])).toEqual([
    ['', '<EPAD>'],
    ['', '<PAD>'],
  ]);
  expect(() => talk.step(heardAt(2), { attention: { layer: 12, frames: 4 } })).toThrow(/layer 12 is out of range/);
  expect(() => talk.step(heardAt(2), { attention: { layer: 0, frames: 0 } })).toThrow(/attended frames is 0/);
  model.close();
});
