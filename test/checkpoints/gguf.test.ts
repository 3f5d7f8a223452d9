import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { encodeGguf, readGguf } from '../../src/checkpoints/gguf.js';
import { InputError } from '../../src/errors.js';

const REFERENCE = 'test/fixtures/formats/vector.gguf';
const TENSORS = {
  'direction.1': Float32Array.of(1, -2.5, 3),
  'direction.2': Float32Array.from({ length: 9 }, (_, i) => i),
};
const folder = mkdtempSync(join(tmpdir(), 'bargein-gguf-'));
afterAll(() => rmSync(folder, { recursive: true }));

function read(bytes: Uint8Array): ReturnType<typeof readGguf> {
  writeFileSync(join(folder, 'vector.gguf'), bytes);
  return readGguf(join(folder, 'vector.gguf'));
}

describe('GGUF', () => {
  it("reads what Python's gguf writes", async () => {
    expect(await readGguf(REFERENCE)).toEqual({
      metadata: {
        'general.architecture': 'controlvector',
        'controlvector.model_hint': 'möshi',
        'controlvector.layer_count': -2,
        'test.span': 4e9,
        'test.strength': 5.5,
        'test.fitted': true,
      },
      tensors: TENSORS,
    });
  });

  it("writes the bytes that Python's gguf writes", async () => {
    const metadata = {
      'general.architecture': 'controlvector',
      'controlvector.model_hint': 'möshi',
      'controlvector.layer_count': { i32: -2 },
      'test.span': { u32: 4e9 },
      'test.strength': { f32: 5.5 },
      'test.fitted': true,
    };
    expect(Buffer.from(await encodeGguf(metadata, TENSORS))).toEqual(readFileSync(REFERENCE));
  });

  it('reads back any text and values, views included', async () => {
    const arrays = fc.array(fc.float32Array({ minLength: 2, maxLength: 20 }), { maxLength: 4 });
    const property = fc.asyncProperty(fc.string({ unit: 'grapheme' }), arrays, async (text, values) => {
      const tensors = Object.fromEntries(values.map((array, i) => [`direction.${i}`, array.subarray(1)]));
      expect(await read(await encodeGguf({ text }, tensors))).toEqual({ metadata: { text }, tensors });
    });
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });

  it('refuses to write a number that its type cannot hold', async () => {
    await expect(encodeGguf({ span: { u32: 2.5 } }, {})).rejects.toThrow(/span/);
  });

  it('refuses a file that is cut anywhere before its final padding', async () => {
    const bytes = readFileSync(REFERENCE);
    for (let length = 0; length < bytes.length - 28; length += 5) {
      await expect(read(bytes.subarray(0, length))).rejects.toThrow(InputError);
    }
  });

  it('refuses other files, and takes a URL for a path', async () => {
    await expect(readGguf('test/fixtures/formats/matrix.gguf')).rejects.toThrow(/weight is not a one-dimensional/);
    await expect(readGguf('package.json')).rejects.toThrow(/does not start with "GGUF"/);
    await expect(readGguf('https://hub.invalid/vector.gguf')).rejects.toThrow(/no such file/);
  });
});
