// The main experiment, end to end, as users run it.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import { digestOf } from '../../src/files.js';
import { encodeWav, loadModel, type Results, readAudio, readVector, zbb } from '../../src/index.js';
import { bargein, start } from '../support/cli.js';
import { CPU, clipPath, parity, scratch } from '../support/fixtures.js';

const SMALL = ['--device', 'cpu', '--limit', 4, '--batch', 2, '--split', 'dev', '--transcriber', 'whisper-tiny'];
const out = scratch();
const vector = join(out, 'vector.gguf');
const read = (...path: string[]) => readFileSync(join(...path), 'utf8');
let results: Required<Results>;

const contentsOf = (folder: string) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((name) => statSync(join(folder, name)).isFile() && !name.endsWith('.partial'))
      .map((name) => [name, digestOf(readFileSync(join(folder, name)))]),
  );

function copyOfStudy() {
  const copy = scratch();
  cpSync(out, copy, { recursive: true });
  return copy;
}

beforeAll(async () => {
  const { status, stdout, stderr } = await bargein('study', '--out', out, '--json', ...SMALL);
  expect(status, stderr).toBe(0);
  expect(stdout).toBe(read(out, 'results.json'));
  results = JSON.parse(stdout);
}, 400_000);

describe('study', () => {
  test('interrupts a model that is speaking', () => {
    const { conditions, trigger } = results.zbb;
    expect(
      Object.values(conditions).map(({ speakingAtOnset, correctness }) => [speakingAtOnset, correctness.n]),
    ).toEqual([
      [0, 4],
      [1, 4],
      [1, 4],
    ]);
    expect(trigger.fired).toBe(4);
  });

  test("fits a vector that points where the reference's does, from other conversations", async () => {
    const { directions, fit } = await readVector(vector);
    const [ours, theirs] = [directions[8], parity('moshi-pocket-vector').vectors.affinity[8]];
    const dot = theirs.reduce((total, value, n) => total + value * ours[n], 0);
    expect(dot / Math.hypot(...ours) / Math.hypot(...theirs)).toBeGreaterThan(0.9);
    expect(Math.hypot(...ours) / Math.hypot(...theirs)).toBeCloseTo(1, 0);
    expect(fit).toMatchObject({ labels: results.fit.labels, settings: { limit: 4 } });
  });

  test('starts a query at the same frame in every condition, and saves audio and a row for each', async () => {
    const { items } = results.zbb;
    expect(new Set(items.map(({ item, queryFrame }) => `${item} ${queryFrame}`)).size).toBe(4);
    expect(read(out, 'items.csv').trim().split('\n')).toHaveLength(13);
    for (const { audio } of items) {
      expect(read(out, 'report.html')).toContain(`src="${audio}"`);
      expect((await readAudio(join(out, audio), 24_000)).length).toBeGreaterThan(7 * 24_000);
    }
  });

  test('killed three times, it resumes to the same files', async () => {
    const folder = scratch();
    for (const stage of ['fit', 'conversations', 'transcripts']) {
      const { child, done } = start(['study', '--out', folder, ...SMALL]);
      const hasBegun = () => existsSync(join(folder, 'stages', stage));
      while (!hasBegun() && child.exitCode === null) await setTimeout(20);
      await setTimeout(50);
      child.kill('SIGKILL');
      expect((await done).status).toBeNull();
    }
    const { stdout } = await bargein('study', '--out', folder, ...SMALL);
    expect(stdout).toMatch(/No interruption +Interruption +Steered\nCorrectness +\d\.\d\d ± /);
    expect(contentsOf(folder)).toEqual(contentsOf(out));
  }, 400_000);

  test('a finished stage is not done again, unless its audio is gone', async () => {
    const folder = copyOfStudy();
    const [first, last] = [results.zbb.items[0], results.zbb.items.at(-1)].map(({ audio }) => join(folder, audio));
    const writtenAt = statSync(first).mtimeMs;
    rmSync(last);
    await bargein('study', '--out', folder, ...SMALL);
    expect(statSync(first).mtimeMs).toBe(writtenAt);
    expect(contentsOf(folder)).toEqual(contentsOf(out));
  });

  test.each([
    [['--seed', 1], /seed is 0, and this one's is 1/],
    [['--strength', 2], /strength is 5.5, and this one's is 2/],
    [['--precision', 'q8'], /precision is "f32"/],
  ])('%j is refused in a folder that holds another run', async (flags, message) => {
    const folder = copyOfStudy();
    expect(await bargein('study', '--out', folder, ...SMALL, ...flags)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(message),
    });
    expect(contentsOf(folder)).toEqual(contentsOf(out));
  });

  test('--full adds the costly parts, leaves the main table as it was, and can be compared with it', async () => {
    const folder = copyOfStudy();
    const few = ['--score-from', 'text', '--seeds', 1, '--intervals', 2, '--layers', 6, '--strengths', 3, '--spans', 2];
    const { stdout, stderr } = await bargein('study', '--full', '--out', folder, '--json', ...SMALL, ...few);
    expect(stdout, stderr).toBe(read(folder, 'results.json'));
    const full = JSON.parse(stdout);
    expect(full.zbb.conditions).toMatchObject(results.zbb.conditions);
    expect([full.analysis, full.fit]).toEqual([results.analysis, results.fit]);
    expect((await readVector(join(folder, 'vector.gguf'))).schedule).toEqual({ layer: 6, strength: 3, spanFrames: 2 });
    const figures = ['zbb-scores', 'repeats', 'doses', 'false-triggers', 'sweep-grid', 'attention', 'pca'];
    expect(readdirSync(join(folder, 'figures'))).toEqual(expect.arrayContaining(figures.map((name) => `${name}.svg`)));
    expect(read(folder, 'report.html')).toContain('Reversed vector');

    const [compared] = JSON.parse((await bargein('report', out, folder, '--json')).stdout).comparisons;
    expect(compared).toMatchObject({ sharedItems: 4, differingVerdicts: [] });
    expect(compared.differingSettings.map(({ setting }) => setting).join()).toMatch(/sweep/);
  }, 400_000);

  test.each([
    [['study', '--seeds', 2], /Add --full/],
    [['sweep', '--layer', 3, '--layers', 5], /cannot be used with/],
    [['fdb', out, '--score-only', '--strength', 3], /cannot be used with/],
    [['run', clipPath('dolphins-true'), '--transcriber', 'none'], /Only --lens/],
    [['report', out], /two or more folders/],
  ])('a flag that would do nothing is refused: %#', async (args, message) => {
    expect(await bargein(...args, '--out', scratch())).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(message),
    });
  });

  test('markup in an answer stays text in the report', async () => {
    const folder = copyOfStudy();
    const items = results.zbb.items.map((item) => ({ ...item, transcript: '<script>"&', reason: '<img src=x>' }));
    writeFileSync(join(folder, 'results.json'), JSON.stringify({ ...results, zbb: { ...results.zbb, items } }));
    await bargein('report', folder);
    expect(read(folder, 'report.html')).toContain('&#60;script&#62;&#34;&#38;');
    expect(read(folder, 'report.html')).not.toMatch(/<script|<img/);
  });
});

test('the effect: interrupted, pocket misses the subject, and steered, it hears it', async () => {
  const model = await loadModel('pocket', CPU);
  // The text stream is what is scored here, so the audio need not be transcribed.
  const transcriber = {
    name: 'none',
    identity: 'none',
    batch: 8,
    transcribe: async (clips) => clips.map(() => ''),
    close() {},
  };
  const { conditions } = (
    await zbb(model, { out: scratch(), split: 'dev', limit: 20, responseSeconds: 3, vector, transcriber })
  ).zbb;
  model.close();
  const [alone, interrupted, steered] = Object.values(conditions).map(({ textStream }) => textStream.iwor.mean);
  expect(Math.min(alone, steered)).toBeGreaterThanOrEqual(0.75);
  expect(Math.min(alone, steered) - interrupted).toBeGreaterThanOrEqual(0.25);
});

test('zbb: strength 0 equals unsteered, and a vector adds its condition to a run that had none', async () => {
  const folder = scratch();
  const benchmark = async (...flags) =>
    JSON.parse((await bargein('zbb', '--out', folder, '--json', ...SMALL, '--limit', 2, ...flags)).stdout).zbb;
  const unsteered = await benchmark();
  expect(Object.keys(unsteered.conditions)).toEqual(['no-interruption', 'interruption']);
  expect(unsteered.items).toEqual(results.zbb.items.slice(0, 6).filter(({ condition }) => condition !== 'steered'));

  const [, interrupted, steered] = (await benchmark('--vector', vector, '--strength', 0)).items;
  expect(steered.condition).toBe('steered');
  expect(readFileSync(join(folder, steered.audio)).equals(readFileSync(join(folder, interrupted.audio)))).toBe(true);
  expect(steered.textStream).toBe(interrupted.textStream);
});

test('run steers only where the user interrupts, with the decaying schedule', async () => {
  const [prompt, query] = await Promise.all(['prompt-00', 'sharks-true'].map((id) => readAudio(clipPath(id), 24_000)));
  const [folder, recording, audio] = [scratch(), join(scratch(), 'in.wav'), new Float32Array(150 * 1920)];
  audio.set(prompt, 6 * 1920);
  audio.set(query, 120 * 1920);
  writeFileSync(recording, encodeWav([audio], 24_000));
  const { stdout } = await bargein(
    'run',
    recording,
    '--out',
    folder,
    '--device',
    'cpu',
    '--vector',
    vector,
    '--tail',
    4,
    '--json',
  );

  const { triggers, text } = JSON.parse(stdout);
  const trace = read(folder, 'trace.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(triggers).toEqual([expect.closeTo(120, -0.5)]);
  expect(
    trace.filter(({ steering }) => steering).map(({ frame, steering }) => [frame - triggers[0], steering]),
  ).toEqual([1, 2 / 3, 1 / 3].map((weight, n) => [n, expect.closeTo(5.5 * weight, 9)]));
  expect(text).toMatch(/^Vaccines.*Yes\. Sharks live in the ocean\.$/);
});
