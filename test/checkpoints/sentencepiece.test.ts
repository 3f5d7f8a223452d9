import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { loadSentencePiece } from '../../src/checkpoints/sentencepiece.js';
import { InputError } from '../../src/errors.js';

interface Reference {
  size: number;
  cases: { text: string; ids: number[] }[];
  pieces: Record<string, string>;
}

const UNIGRAM = 'test/fixtures/formats/unigram.model';
const references: Record<string, Reference> = JSON.parse(
  readFileSync('test/fixtures/formats/expected.json', 'utf8'),
).tokenizers;
const folder = mkdtempSync(join(tmpdir(), 'bargein-tokenizer-'));
afterAll(() => rmSync(folder, { recursive: true }));

describe('loadSentencePiece', () => {
  it.each(Object.entries(references))("agrees with Python's sentencepiece on %s", async (path, reference) => {
    const handlers = process.eventNames();
    const tokenizer = await loadSentencePiece(path);
    expect(tokenizer.size).toBe(reference.size);
    for (const [id, piece] of Object.entries(reference.pieces)) expect(tokenizer.piece(Number(id))).toBe(piece);
    for (const { text, ids } of reference.cases) expect(tokenizer.encode(text)).toEqual(ids);
    expect(process.eventNames()).toEqual(handlers);
  });

  it('loses no text when the model has byte fallback', async () => {
    const tokenizer = await loadSentencePiece(UNIGRAM);
    const texts = fc.string({ unit: 'grapheme' }).filter((text) => !text.includes('▁'));
    const bytesOf = (piece: string) =>
      /^<0x..>$/.test(piece) ? Buffer.from(piece.slice(3, 5), 'hex') : Buffer.from(piece.replaceAll('▁', ' '));
    const spelled = (text: string) =>
      Buffer.concat(tokenizer.encode(text).map(tokenizer.piece).map(bytesOf)).toString();
    fc.assert(
      fc.property(texts, (text) => spelled(text) === (text && ` ${text}`)),
      { seed: 1 },
    );
  });

  it('refuses a token that it does not have', async () => {
    const tokenizer = await loadSentencePiece(UNIGRAM);
    expect(() => tokenizer.piece(500)).toThrow(/500 pieces, so no token 500/);
  });

  it('refuses a truncated model and other files', async () => {
    const bytes = readFileSync(UNIGRAM);
    for (const length of [0, 1, 16, 100, 1000, 5000, bytes.length - 1]) {
      writeFileSync(join(folder, 'cut.model'), bytes.subarray(0, length));
      await expect(loadSentencePiece(join(folder, 'cut.model'))).rejects.toThrow(InputError);
    }
    for (const path of ['package.json', 'test/fixtures/formats/tensors.pt']) {
      await expect(loadSentencePiece(path)).rejects.toThrow(/not a SentencePiece model/);
    }
  });
});
