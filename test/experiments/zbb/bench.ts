// What the tests of the benchmark's experiments share: pocket, watched, and the reference's vector.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { afterAll } from 'vitest';
import { type DuplexModel, loadModel, type SlotInput } from '../../../src/index.js';
import { encodeVector } from '../../../src/steering/vector.js';
import { CPU, parity, scratch } from '../../support/fixtures.js';

export const pocket = await loadModel('pocket', CPU);
afterAll(() => pocket.close());

export const directions = parity('moshi-pocket-vector').vectors.affinity.map((values) => Float32Array.from(values));
export const vector = join(scratch(), 'vector.gguf');
writeFileSync(
  vector,
  await encodeVector({ directions, model: pocket.info, schedule: { layer: 8, strength: 5.5, spanFrames: 3 }, fit: {} }),
);

/** For tests that read the text stream. */
export const deaf = {
  name: 'none',
  identity: 'none',
  batch: 8,
  transcribe: async (clips) => clips.map(() => ''),
  close() {},
};

/** A small job in a new folder. */
export const small = (options = {}) => ({
  out: scratch(),
  limit: 2,
  responseSeconds: 3,
  transcriber: deaf,
  ...options,
});

export const rowsOf = (out: string, name: string) => parse(readFileSync(join(out, name)), { columns: true });

/** pocket, with a record of the audio that it encodes and of every slot's every step. */
export function watched() {
  const steps: (SlotInput & { slot: number; frame: number })[] = [];
  const encoded: Float32Array[] = [];
  const real = new WeakMap();
  const model: DuplexModel = {
    ...pocket,
    encode: (audio, options) => {
      encoded.push(audio);
      return pocket.encode(audio, options);
    },
    createBatch: (size) => {
      const batch = pocket.createBatch(size);
      const wrapper = {
        slots: batch.slots,
        start: (slot, opening) => batch.start(slot, opening),
        fork: (slot, source, from) => batch.fork(slot, real.get(source), from),
        close: () => batch.close(),
        step: (inputs, readout) => {
          const passes = batch.step(inputs, readout);
          for (const [slot, pass] of passes.entries())
            if (pass) steps.push({ ...inputs[slot], slot, frame: pass.frame });
          return passes;
        },
      };
      real.set(wrapper, batch);
      return wrapper;
    },
  };
  return { model, steps, encoded };
}
