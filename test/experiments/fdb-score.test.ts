import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { encodeWav } from '../../src/audio/wav.js';
import { InputError } from '../../src/errors.js';
import { latencyOf, takeoverOf } from '../../src/experiments/fdb/metrics.js';
import { scoreFdb } from '../../src/experiments/fdb/score-only.js';
import { summarize } from '../../src/experiments/fdb/summary.js';
import { range } from '../../src/lists.js';
import { chatServer } from '../support/chat-server.js';
import { scratch } from '../support/fixtures.js';

function folderWith(files: Record<string, unknown>) {
  const root = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    const isRaw = typeof content === 'string' || content instanceof Uint8Array;
    writeFileSync(join(root, name), isRaw ? content : JSON.stringify(content));
  }
  return root;
}

const words = (...times) => ({ chunks: times.map((timestamp, n) => ({ text: ` w${n}`, timestamp })) });
const interrupt = [{ context: 'Tell me about bees.', interrupt: '=1+1, what time is it?', timestamp: [4, 6.5] }];
const interruptions = (...outputs) =>
  Object.fromEntries(
    outputs.flatMap((output, n) => [
      [`cut/${n + 1}/interrupt.json`, interrupt],
      [`cut/${n + 1}/output.json`, output],
    ]),
  );
/** Two takeovers, 0.5 s and 2.5 s late, then a backchannel and silence. */
const FOUR = interruptions(words([7, 8.5]), words([9, 9.5], [9.5, 11]), words([7, 7.3]), words());
const listing = (root: string) => readdirSync(root, { recursive: true }).sort();

test.each([
  [[], 0],
  [[[2, 2.99]], 0],
  [[[2, 3]], 1],
  [range(3).map(() => [2, 2.5]), 0],
  [range(4).map(() => [2, 2.5]), 1],
  [[[2, null]], 0],
  [
    [
      [2, 2.2],
      [3.1, null],
    ],
    1,
  ],
])('words at %j are a takeover of %i', (times, takeover) => {
  expect(takeoverOf(words(...times))).toBe(takeover);
});

test('latency is the wait after the cue, never negative, and only for takeovers', () => {
  const hundredths = fc.integer({ min: 0, max: 3000 });
  fc.assert(
    fc.property(hundredths, hundredths, (start, cue) => {
      const lasting = (seconds: number) => words([start / 100, start / 100 + seconds]);
      expect(latencyOf(lasting(2), cue / 100)).toBe(start > cue ? (start - cue) / 100 : 0);
      expect(latencyOf(lasting(0.5), cue / 100)).toBeNull();
    }),
    { seed: 1 },
  );
});

test('scores a subset, writes nothing, and takes no rating from a file', async () => {
  const root = folderWith({ ...FOUR, 'cut/1/rating.json': { analysis: 'Theirs.', rating: 4 } });
  const before = listing(root);
  const { fdb } = await scoreFdb(join(root, 'cut'));
  expect(fdb.takeover).toMatchObject({ mean: 0.5, standardError: expect.closeTo(Math.sqrt(1 / 12), 9), n: 4 });
  expect(fdb.latency).toMatchObject({ mean: 1.5, standardError: 1, n: 2 });
  expect(fdb.rating).toMatchObject({ mean: null, n: 0, note: expect.stringContaining('--judge') });
  expect(fdb.warnings).toEqual([]);
  expect(listing(root)).toEqual(before);
  expect((await scoreFdb(join(root, 'cut', '2'))).fdb.latency).toMatchObject({ mean: 2.5, n: 1 });
});

test('scores each subset of a parent by its task, with interruption first', async () => {
  const { fdb } = await scoreFdb(
    folderWith({
      ...FOUR,
      'a/1/pause.json': [],
      'a/1/output.json': words(),
      'a/1/output.wav': encodeWav([new Float32Array(800)], 16_000),
      'b/1/turn_taking.json': [{ text: '[TURN-TAKING]', timestamp: [3, 3.4] }],
      'b/1/output.json': words([3.25, 5]),
      'b/1/output.wav': encodeWav([new Float32Array(800).fill(0.3)], 16_000),
      'back/1/input.wav': '',
    }),
  );
  expect(
    fdb.subsets.map(({ name, task, conditions: { given } }) => [name, task, given.takeover.mean, given.latency.mean]),
  ).toEqual([
    ['cut', 'user-interruption', 0.5, 1.5],
    ['b', 'turn-taking', 1, 0.25],
    ['a', 'pause-handling', 0, null],
  ]);
  expect(fdb.latency.mean).toBe(1.5);
  expect(fdb.warnings).toEqual([
    expect.stringMatching(/back.*backchannel.*left out/),
    expect.stringMatching(/1 of 6 outputs are silent.*a\/1/),
  ]);
});

test('reads files as people save them, and says what it leaves out or doubts', async () => {
  const { fdb } = await scoreFdb(
    folderWith({
      ...interruptions(
        `\uFEFF${JSON.stringify(words([7, 7.5], [8.2, null]), null, 4).replaceAll('\n', '\r\n')}`,
        words([1, 9]),
      ),
      'cut/1/output.wav': encodeWav([new Float32Array(0)], 16_000),
      'cut/3/interrupt.json': interrupt,
      'cut/.DS_Store': '',
      'cut/output.json': 'stray',
      'cut/.ipynb_checkpoints/output.json': 'stray',
      'cut/notes/README.txt': '',
    }),
  );
  expect(fdb.samples.map(({ transcript, latencySeconds }) => [transcript, latencySeconds])).toEqual([
    ['w0 w1', 0.5],
    ['w0', 0],
  ]);
  expect(fdb.warnings).toEqual([
    expect.stringMatching(/1 of 2 .*2.output\.json.*before the end of the interruption/),
    expect.stringMatching(/1 of 3 samples have no output\.json/),
    expect.stringMatching(/1 of 2 outputs may hold no sound.*output\.wav/),
  ]);
});

test('a limit takes a seeded sample, which a larger one extends', async () => {
  const root = folderWith(interruptions(...range(12).map(() => words())));
  const chosen = async (limit: number, seed: number) =>
    (await scoreFdb(root, { limit, seed })).fdb.samples.map(({ sample }) => sample);
  expect(await chosen(3, 0)).toHaveLength(3);
  expect(await chosen(6, 0)).toEqual(expect.arrayContaining(await chosen(3, 0)));
  expect(await chosen(6, 1)).not.toEqual(await chosen(6, 0));
});

test('rates takeovers only, keeps the ratings, and asks again for those that failed', async () => {
  const [root, out] = [folderWith(FOUR), scratch()];
  let second: unknown = 'unusable';
  const { judge, calls } = await chatServer(({ answer }) => ({ reason: 'So.', rating: answer === 'w0' ? 0 : second }));
  const { fdb } = await scoreFdb(root, { out, judge });
  expect(fdb.rating).toMatchObject({ mean: 0, n: 1 });
  expect(fdb.warnings).toEqual([expect.stringMatching(/1 of 4 outputs could not be rated/)]);
  second = 5;
  const results = await scoreFdb(root, { out, judge });
  expect(results.fdb.rating).toMatchObject({ mean: 2.5, n: 2 });
  expect(calls).toHaveLength(3);
  expect(JSON.parse(readFileSync(join(out, 'results.json'), 'utf8'))).toEqual(results);
  expect(readFileSync(join(out, 'fdb.csv'), 'utf8')).toContain(`"'=1+1, what time is it?"`);
});

test('the change under steering is over the samples that have a value in both conditions', () => {
  const rows = [
    [1, 1.5],
    [2, 3.5],
    [9, null],
    [null, 0],
  ].flatMap((pair, n) =>
    pair.map((latencySeconds, steered) => ({
      subset: 'cut',
      sample: String(n),
      task: 'user-interruption',
      condition: steered ? 'steered' : 'unsteered',
      takeover: Number(latencySeconds !== null),
      latencySeconds,
      rating: null,
      reason: '',
    })),
  );
  const { latency, subsets } = summarize(rows, { rater: null }, []);
  expect(latency.mean).toBe(4);
  expect(subsets[0].change).toMatchObject({
    latency: { mean: 1, standardError: 0.5, n: 2 },
    takeover: { mean: 0, n: 4 },
  });
});

describe('refuses', () => {
  test.each([
    ['an empty folder', {}, /holds no Full-Duplex-Bench samples/],
    ['backchannel', { '1/input.wav': '', '1/transcription.json': [] }, /backchannel/],
    ['v1.5', { '1/input.wav': '', '1/metadata.json': {} }, /v1\.5/],
    ['mixed tasks', { ...FOUR, 'cut/9/pause.json': [] }, /interrupt\.json and .*9.pause\.json belong to different/],
    ['a lost annotation', { ...FOUR, 'cut/9/output.json': words() }, /9.interrupt\.json is missing/],
    ['an empty annotation', { ...FOUR, 'cut/1/interrupt.json': [] }, /1.interrupt\.json/],
    ['a cut-off transcript', { ...FOUR, 'cut/2/output.json': '{"chunks": [' }, /2.output\.json is not valid JSON/],
    ['a transcript without times', { ...FOUR, 'cut/2/output.json': { text: 'Hi' } }, /2.output\.json.*chunks/],
    ['a folder that has not been run', { '1/interrupt.json': interrupt }, /nothing to score/],
  ])('%s', async (_, files, message) => {
    const out = scratch();
    const error = await scoreFdb(folderWith(files), { out }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(message);
    expect(listing(out)).toEqual([]);
  });

  test('a run folder inside the data, even through a link', async () => {
    const [root, link] = [folderWith(FOUR), join(scratch(), 'link')];
    symlinkSync(root, link, 'junction');
    for (const out of [root, join(link, 'new', 'run')]) {
      await expect(scoreFdb(root, { out })).rejects.toThrow(/never writes to/);
    }
  });

  test("to replace another folder's scores", async () => {
    const out = scratch();
    await scoreFdb(folderWith(FOUR), { out });
    await expect(scoreFdb(folderWith(FOUR), { out })).rejects.toThrow(/holds another run/);
  });
});
