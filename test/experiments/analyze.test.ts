// `analyze` as a job: what it shares with the fit and the benchmark, what it leaves out, and what it refuses.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { analyze } from '../../src/experiments/analysis/analyze.js';
import { encodeOnsets } from '../../src/experiments/analysis/onset-items.js';
import { fit as fitVector } from '../../src/experiments/fit.js';
import { openJob } from '../../src/experiments/job.js';
import { encodeItem } from '../../src/experiments/zbb/converse.js';
import { chooseItems } from '../../src/experiments/zbb/items.js';
import { loadModel } from '../../src/models/load.js';
import { readVector } from '../../src/steering/vector.js';
import { builtInStimuli } from '../../src/stimuli/stimuli.js';
import { CPU, scratch } from '../support/fixtures.js';

const model = await loadModel('pocket', CPU);
afterAll(() => model.close());

const untimed = { name: 'untimed', identity: 'untimed', batch: 1, transcribe: async () => [], close() {} };
/** Hears one word that lasts the whole clip. */
const timed = {
  ...untimed,
  identity: 'timed',
  transcribeWords: async (clips, rate) =>
    clips.map((clip) => [{ text: 'All', startSeconds: 0, endSeconds: clip.length / rate }]),
};
const options = { out: scratch(), limit: 2, split: 'dev', transcriber: timed } as const;
const unsteered = (await analyze(model, { ...options, transcriber: untimed })).analysis;

test('without a vector or timed words it leaves them out, and says so', () => {
  expect(Object.keys(unsteered.inertia.zbb.affinities)).toEqual(['no-interruption', 'interruption']);
  expect(Object.keys(unsteered.attention.differences)).toEqual(['interruption']);
  expect(unsteered.notes).toEqual([expect.stringMatching(/no vector/), expect.stringMatching(/no timed words/)]);
  expect(unsteered.attention).toMatchObject({ layer: 9, laterFrames: 12 });
  for (const { speakingAtOnset, leaveGenerative } of Object.values(unsteered.inertia)) {
    expect(speakingAtOnset).toBe(2);
    expect(leaveGenerative.differences.interruption).toMatchObject({ n: 2, clusters: 1, interval: null });
    expect(leaveGenerative.differences.interruption.mean).toBeGreaterThan(2);
  }
});

test('the fit takes its recordings, and its vector adds the steered condition and changes no other', async () => {
  const recordings = readdirSync(join(options.out, 'stages', 'fit'));
  const fitted = await fitVector(model, options);
  // The one new stage is the fit's class sums.
  expect(readdirSync(join(options.out, 'stages', 'fit'))).toHaveLength(recordings.length + 1);
  expect(fitted.fit.labels.logThresholds).toEqual(unsteered.settings.logThresholds);

  const { analysis } = await analyze(model, options);
  expect(analysis.notes).toEqual([]);
  expect([analysis.turnTaking, analysis.pca]).toEqual([unsteered.turnTaking, unsteered.pca]);
  expect(analysis.inertia).toMatchObject(unsteered.inertia);
  const { firstFrame, words } = analysis.lens[0].listening;
  expect(words).toEqual([{ text: 'All', startFrame: firstFrame, endFrame: firstFrame + 25 }]);

  // The conditions are one conversation until the onset.
  const { interruption, steered } = analysis.inertia.turns.affinities;
  const firstChange = steered.logPerception[8].findIndex((value, n) => value !== interruption.logPerception[8][n]);
  expect(steered.firstFrame + firstChange).toBe(0);
});

test('the same call again steps no conversation, and gives the same file', async () => {
  const before = readFileSync(join(options.out, 'results.json'), 'utf8');
  const createBatch = vi.spyOn(model, 'createBatch');
  await analyze(model, options);
  expect(createBatch).not.toHaveBeenCalled();
  createBatch.mockRestore();
  expect(readFileSync(join(options.out, 'results.json'), 'utf8')).toBe(before);
});

test("a fit that is run again keeps a sweep's choice in the vector file", async () => {
  const path = join(options.out, 'results.json');
  const chosen = { layer: 6, strength: 2, spanFrames: 5 };
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), sweep: { chosen } }));
  await fitVector(model, options);
  expect((await readVector(join(options.out, 'vector.gguf'))).schedule).toEqual(chosen);
});

test("it encodes the benchmark's own recordings if there are any, and otherwise only its window", async () => {
  const lengths: number[] = [];
  const encode = (audio: Float32Array) =>
    new Array(lengths[lengths.push(audio.length / model.frameSamples) - 1]).fill([]);
  const job = openJob({ ...model, encode }, { out: scratch() }, []);
  const [item] = chooseItems(builtInStimuli(), 'dev', 1, 0);
  const timing = { leadInSeconds: 0.5, responseSeconds: 6 };
  const { query, end } = (await encodeItem(job.model, item, timing)).timeline;
  for (const [benchmarked, frames] of [
    [timing, end],
    [undefined, query + 41],
    [{ ...timing, responseSeconds: 0 }, query + 41],
  ]) {
    const [{ prompted }] = await encodeOnsets(job, [item], { leadInSeconds: 0.5, frames: 40, benchmarked });
    expect([lengths.at(-1), prompted.length]).toEqual([frames, query + 41]);
  }
});

test('one conversation is too few for components, and attention below the steering is pointed out', async () => {
  const vector = join(options.out, 'vector.gguf');
  const settings = { limit: 1, vector, layer: 8, attentionLayer: 8, attentionFrames: 3, labels: 'activity' } as const;
  const { analysis } = await analyze(model, { ...options, ...settings, out: scratch() });
  expect(analysis.pca).toBeUndefined();
  expect(analysis.notes).toEqual([expect.stringMatching(/principal components/), expect.stringMatching(/block 8/)]);
  expect(analysis.attention.conditions.steered.weights[0]).toHaveLength(3);
});

test.each([
  [{ attentionLayer: 12 }, /attention layer 12 is out of range/],
  [{ attentionFrames: 0 }, /attention frames is 0/],
  [{ split: 'train' }, /no split "train"/],
  [{ strength: 2 }, /without a vector/],
])('%o is refused before anything is written', async (wrong, message) => {
  const out = join(scratch(), 'run');
  await expect(analyze(model, { ...options, ...wrong, out })).rejects.toThrow(message);
  expect(existsSync(out)).toBe(false);
});

test('other settings or stimuli cannot overwrite a folder', async () => {
  await expect(analyze(model, { ...options, attentionFrames: 4 })).rejects.toThrow(/attentionFrames is 12/);
  const stimuli = { ...builtInStimuli(), identity: 'mine' };
  for (const job of [analyze, fitVector])
    await expect(job(model, { ...options, stimuli })).rejects.toThrow(/stimuli is not set/);
});
