import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { unpackArchive } from '../../src/checkpoints/archive.js';
import { toFloat32 } from '../../src/checkpoints/floats.js';
import { readTorchDictionary } from '../../src/checkpoints/torch.js';
import { InputError } from '../../src/errors.js';
import { cachePath } from '../../src/files.js';

const fixture = (name: string): string => `test/fixtures/formats/${name}`;
const folder = mkdtempSync(join(tmpdir(), 'bargein-torch-'));
afterAll(() => rmSync(folder, { recursive: true }));

function copy(name: string, length?: number): string {
  writeFileSync(join(folder, name), readFileSync(fixture(name)).subarray(0, length));
  return join(folder, name);
}

describe('toFloat32', () => {
  const bytesOf = (...halves: number[]): Uint8Array => new Uint8Array(Uint16Array.from(halves).buffer);

  it('reads the edge values of both 16-bit types', () => {
    const edges = [1, -0, Number.NEGATIVE_INFINITY, Number.NaN];
    expect([...toFloat32(bytesOf(0x3c00, 0x8000, 0xfc00, 0x7e00, 1), 'F16')]).toEqual([...edges, 2 ** -24]);
    expect([...toFloat32(bytesOf(0x3f80, 0x8000, 0xff80, 0x7fc0, 1), 'BF16')]).toEqual([...edges, 2 ** -133]);
  });

  it('reads at any alignment, into memory of its own', () => {
    const property = fc.property(fc.float32Array({ noNaN: true }), fc.nat(3), (values, offset) => {
      const placed = (bytes: ArrayBufferLike): Buffer =>
        Buffer.concat([Buffer.alloc(offset), Buffer.from(bytes)]).subarray(offset);
      const bytes = placed(values.buffer);
      const result = toFloat32(bytes, 'F32');
      bytes.fill(0);
      expect(result).toEqual(values);
      const words = new Uint32Array(values.buffer);
      const brain = toFloat32(placed(Uint16Array.from(words, (word) => word >>> 16).buffer), 'BF16');
      expect(new Uint32Array(brain.buffer)).toEqual(words.map((word) => word & 0xffff0000));
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('readTorchDictionary', () => {
  it.each(['tensors.pt', 'cuda.pt'])('reads every type and view in %s as PyTorch does', async (name) => {
    const tensors = Object.entries(await readTorchDictionary(fixture(name)));
    const plain = Object.fromEntries(tensors.map(([key, { shape, values }]) => [key, { shape, values: [...values] }]));
    expect(plain).toEqual(JSON.parse(readFileSync(fixture('expected.json'), 'utf8')).torch);
  });

  it("reads a module's state_dict", async () => {
    const tensors = await readTorchDictionary(fixture('state-dict.pt'));
    expect(Object.keys(tensors)).toEqual(['weight', 'bias']);
    expect(tensors.weight.shape).toEqual([3, 2]);
  });

  it.each<[string, number | undefined, RegExp]>([
    ['object.pt', undefined, /object.pt: it uses fractions.Fraction, which is not allowed/],
    ['big-integer.pt', undefined, /"big" holds integers beyond/],
    ['bare-tensor.pt', undefined, /does not hold a dictionary/],
    ['vector.gguf', undefined, /not the ZIP archive/],
    ['tensors.pt', 2000, /truncated/],
    ['tensors.pt', 0, /empty/],
  ])('refuses %s (cut at %s)', async (name, length, cause) => {
    const reading = readTorchDictionary(copy(name, length));
    await expect(reading).rejects.toThrow(InputError);
    await expect(reading).rejects.toThrow(cause);
  });
});

describe('unpackArchive', () => {
  let cache: string;
  beforeEach(() => {
    cache = mkdtempSync(join(folder, 'cache-'));
    vi.stubEnv('BARGEIN_CACHE', cache);
  });
  afterEach(() => vi.unstubAllEnvs());

  it('unpacks plain files, once for each content', async () => {
    const [first, second] = await Promise.all([fixture('voices.tgz'), copy('voices.tgz')].map(unpackArchive));
    expect(second).toBe(first);
    expect(readdirSync(join(first, 'voices'))).toEqual(['NATF0.pt', 'NATM0.pt']);
    expect(readFileSync(join(first, 'voices/NATM0.pt'), 'utf8')).toBe('second');
    expect(readdirSync(cachePath('archives'))).toHaveLength(1);
  });

  it.each<[string, number | undefined]>([
    ['voices.tgz', 100],
    ['voices.tgz', -4],
    ['escaping.tgz', undefined],
    ['unigram.model', undefined],
  ])('refuses %s (cut at %s) and leaves nothing', async (name, length) => {
    await expect(unpackArchive(copy(name, length))).rejects.toThrow(InputError);
    expect(existsSync(cachePath('archives')) ? readdirSync(cachePath('archives')) : []).toEqual([]);
  });
});
