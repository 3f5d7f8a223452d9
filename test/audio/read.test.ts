import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, afterEach, describe, expect, it, vi } from 'vitest';
import { readAudio } from '../../src/audio/read.js';
import { resample } from '../../src/audio/resample.js';
import { encodeWav } from '../../src/audio/wav.js';
import { InputError } from '../../src/errors.js';

interface Reference {
  sampleRate: number;
  length: number;
  stride: number;
  values: number[];
}

const decoded: Record<string, Reference> = JSON.parse(
  readFileSync('test/fixtures/audio/expected.json', 'utf8'),
).decoded;
const folder = mkdtempSync(join(tmpdir(), 'bargein-audio-'));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.restoreAllMocks());

const fixture = (name: string): Buffer => readFileSync(`test/fixtures/audio/${name}`);

/** Every file is named .wav, since the name must not matter. */
function read(bytes: Uint8Array | string, sampleRate = 8000): Promise<Float32Array> {
  writeFileSync(join(folder, 'input.wav'), bytes);
  return readAudio(join(folder, 'input.wav'), sampleRate);
}

async function refusal(reading: Promise<unknown>): Promise<string> {
  const error = await reading.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect((error as Error).message).toContain(folder);
  return (error as Error).message;
}

function edited(name: string, edit: (bytes: Buffer) => unknown): Buffer {
  const bytes = fixture(name);
  edit(bytes);
  return bytes;
}

describe('readAudio', () => {
  it.each(Object.entries(decoded))('reads %s as libsndfile does', async (path, reference) => {
    const samples = await read(readFileSync(path), reference.sampleRate);
    expect(samples.length).toBe(reference.length);
    const errors = reference.values.map((value, i) => Math.abs(value - samples[i * reference.stride]));
    expect(Math.max(...errors)).toBeLessThan(path.endsWith('.mp3') ? 2e-6 : 2e-7);
  });

  it.each(['stereo.flac', 'stereo.mp3', 'vorbis.ogg', 'stereo.opus'])(
    'keeps the timing of %s at other rates',
    async (name) => {
      for (const rate of [16000, 24000, 32000]) {
        const samples = (await read(fixture(name), rate)).subarray(0, 0.28 * rate);
        const chirp = (t: number, c: number): number => 0.6 * Math.sin(2 * Math.PI * (200 + 90 * c + 1500 * t) * t);
        const errorAt = (shift: number): number =>
          samples.reduce((sum, sample, i) => {
            const wanted = (chirp((i + shift) / rate, 0) + chirp((i + shift) / rate, 1)) / 2;
            return sum + (sample - wanted) ** 2;
          }, 0);
        expect(errorAt(0)).toBeLessThan(Math.min(errorAt(-1), errorAt(1)));
      }
    },
  );

  it.each([8000, 16000, 24000])('gives speech-mode Opus the same timing at %d Hz as at 48 kHz', async (rate) => {
    const samples = await read(fixture('mono.opus'), rate);
    const wanted = await resample(await read(fixture('mono.opus'), 48000), 48000, rate);
    expect(samples.length).toBe(wanted.length);
    // A shift of one sample would give errors of 0.2.
    expect(Math.max(...samples.map((sample, i) => Math.abs(sample - wanted[i])).subarray(0, -100))).toBeLessThan(0.02);
  });

  it.each([0, 0xffffffff, 0x7ffff000])('reads a WAV whose sizes are the placeholder %d', async (size) => {
    const streamed = edited('pcm_16.wav', (bytes) => [4, 40].map((at) => bytes.writeUInt32LE(size, at)));
    expect(await read(streamed)).toEqual(await read(fixture('pcm_16.wav')));
  });

  it('skips chunks of odd size before and after the data', async () => {
    const plain = fixture('pcm_16.wav');
    const chunk = Buffer.from('LIST\x03\0\0\0abc\0', 'latin1');
    expect(await read(Buffer.concat([plain.subarray(0, 36), chunk, plain.subarray(36), chunk]))).toEqual(
      await read(plain),
    );
  });

  it.each(['stereo.flac', 'mono.mp3', 'vorbis.ogg'])('skips ID3 tags around %s', async (name) => {
    const before = Buffer.concat([Buffer.from('ID3\x03\0\0\0\0\x01\x02', 'latin1'), Buffer.alloc(130, 0xff)]);
    const after = Buffer.from('TAG'.padEnd(128));
    expect(await read(Buffer.concat([before, fixture(name), after]))).toEqual(await read(fixture(name)));
  });

  it('clips float samples', async () => {
    const loud = edited('float.wav', (bytes) => bytes.writeFloatLE(-9, bytes.length - 4));
    expect((await read(loud)).at(-1)).toBe(-1);
  });
});

describe('readAudio refuses', () => {
  it('a missing file and a folder', async () => {
    expect(await refusal(readAudio(join(folder, 'absent.wav'), 8000))).toMatch(/no such file/);
    expect(await refusal(readAudio(folder, 8000))).toMatch(/is a folder/);
  });

  it.each<[string, Uint8Array | string, RegExp]>([
    ['an empty file', '', /empty/],
    ['text', 'Dolphins live in the ocean, right?\n', /not WAV, FLAC, MP3 or Ogg/],
    ['UTF-16 text', Buffer.from('\ufeffDolphins live in the ocean', 'utf16le'), /not WAV, FLAC, MP3 or Ogg/],
    ['a header alone', encodeWav([new Float32Array()], 8000), /no samples/],
    ['NaN', edited('float.wav', (bytes) => bytes.writeFloatLE(Number.NaN, bytes.length - 4)), /at 0.031 s is NaN/],
    ['ADPCM', edited('pcm_16.wav', (bytes) => bytes.writeUInt16LE(17, 20)), /encoding \(17/],
    ['a rate of 0', edited('pcm_16.wav', (bytes) => bytes.writeUInt32LE(0, 24)), /sample rate, 0 Hz/],
    ['no channels', edited('pcm_16.wav', (bytes) => bytes.writeUInt16LE(0, 22)), /contradicts/],
    ['a long WAV', edited('pcm_16.wav', (bytes) => bytes.writeUInt32LE(4 * 8000 * 7201, 40)), /2 hours/],
    ['a long FLAC', edited('deep.flac', (bytes) => bytes.writeUInt32BE(8000 * 7201, 22)), /2 hours/],
    ['a long MP3', edited('mono.mp3', (bytes) => bytes.writeUInt32BE(1e6, bytes.indexOf('Xing') + 8)), /2 hours/],
    ['a damaged Ogg page', edited('mono.opus', (bytes) => bytes.fill(0, bytes.length - 50)), /checksum/],
    ['chained Ogg streams', Buffer.concat([fixture('mono.opus'), fixture('mono.opus')]), /2 streams/],
    ['joined MP3 files', Buffer.concat([fixture('mono.mp3'), fixture('mono.mp3')]), /break off/],
  ])('%s', async (_, bytes, cause) => {
    expect(await refusal(read(bytes))).toMatch(cause);
  });

  it('an Ogg file that lacks a whole page', async () => {
    const bytes = fixture('stereo.opus');
    const last = bytes.lastIndexOf('OggS');
    const gap = Buffer.concat([bytes.subarray(0, bytes.lastIndexOf('OggS', last - 1)), bytes.subarray(last)]);
    expect(await refusal(read(bytes.subarray(0, last)))).toMatch(/last Ogg page is missing/);
    expect(await refusal(read(gap))).toMatch(/page is missing/);
  });

  it.each(['pcm_16.wav', 'rf64.wav', 'stereo.flac', 'stereo.mp3', 'mono.mp3', 'vorbis.ogg', 'stereo.opus'])(
    '%s cut anywhere',
    async (name) => {
      const bytes = fixture(name);
      const property = fc.asyncProperty(fc.integer({ min: 4, max: bytes.length - 1 }), async (length) => {
        expect(await refusal(read(bytes.subarray(0, length)))).toMatch(/truncated/);
      });
      await fc.assert(property, { seed: 1, numRuns: 25 });
    },
  );

  it.each(['extensible.wav', 'stereo.flac', 'mono.mp3'])('or reads a damaged %s, and prints nothing', async (name) => {
    const printers = (['log', 'warn', 'error'] as const).map((method) => vi.spyOn(console, method));
    const handlers = process.eventNames();
    const place = fc.oneof(fc.nat(80), fc.nat(fixture(name).length - 1));
    const property = fc.asyncProperty(place, fc.nat(255), async (at, byte) => {
      const result = await read(edited(name, (bytes) => bytes.writeUInt8(byte, at))).catch((error) => error);
      expect(result instanceof InputError || result.every((sample: number) => Math.abs(sample) <= 1)).toBe(true);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
    for (const printer of printers) expect(printer).not.toHaveBeenCalled();
    expect(process.eventNames()).toEqual(handlers);
  });
});
