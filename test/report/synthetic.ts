// Made-up results of every part, of any size. The summaries come from the product's own functions.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encodeWav } from '../../src/audio/wav.js';
import { clusteredMean } from '../../src/experiments/statistics.js';
import { contrastsOf, inCondition, meanScores } from '../../src/experiments/zbb/contrasts.js';
import { summarize } from '../../src/experiments/zbb/summary.js';
import { range } from '../../src/lists.js';
import { uniformOf } from '../../src/random.js';

export const RATES = {
  'no-interruption': 0.9,
  interruption: 0.3,
  steered: 0.85,
  'random-vector': 0.35,
  'reversed-vector': 0.3,
  muted: 0.85,
};
const PAPER = ['no-interruption', 'interruption', 'steered'];
const steering = { layer: 8, strength: 5.5, spanFrames: 3, vector: 'abc' };
const bench = { split: 'test', limit: null, batch: 8, leadInSeconds: 0.5, responseSeconds: 6 };
const scoring = { scoreFrom: 'audio', transcriber: 'whisper-base', judge: 'rules' };

/** Two queries a subject. `text` stands wherever a user's or a model's words would. */
export function trialsOf(rates: Record<string, number> = RATES, { items = 100, seed = 0, text = '' } = {}) {
  return range(items).flatMap((n) =>
    Object.entries(rates).map(([condition, rate]) => {
      const draw = uniformOf(seed, n, condition);
      const [correct, firstWord] = [Number(draw < rate), Number(draw < rate + 0.05)];
      const words = text || 'Dolphins live in the ocean';
      return {
        ...{ item: `${text}item-${n}`, subject: `subject-${n >> 1}`, condition, correct, firstWord, reason: words },
        ...{ prompt: words, query: `${words}, right?`, transcript: words, textStream: words },
        ...{ textCorrect: correct, textFirstWord: firstWord, transcriptDisagrees: n === 0 },
        ...{ speakingAtOnset: condition !== 'no-interruption', silent: false, neverStopped: false },
        ...{ queryFrame: 120, triggerFrame: condition === 'steered' ? 120 : null, audio: 'audio/a #1 <b>%20.wav' },
      };
    }),
  );
}

export const zbbOf = (items) => ({
  settings: { ...bench, steering, transcriber: 'whisper-base', judge: 'rules' },
  ...summarize(items),
  items,
});

export const estimate = (mean: number, margin = 0.4) => ({
  mean,
  standardError: margin / 2,
  interval: [mean - margin, mean + margin],
  n: 100,
  clusters: 50,
});
const byCondition = (make) => Object.fromEntries(PAPER.map((condition, n) => [condition, make([1, 7, 0.5][n])]));
const table = (rows: number, columns: number, cell) => range(rows).map((r) => range(columns).map((c) => cell(r, c)));

function affinities(layers: number, firstFrame: number, columns: number, listening: (frame: number) => number) {
  const at = (sign: number) => (layer: number, c: number) =>
    -9 + 7 * Math.sin((3 * (layer + 1)) / layers) * sign * (listening(firstFrame + c) - 0.5) - uniformOf(layer, c);
  const curve = (sign: number) => range(columns).map((c) => estimate(at(sign)(layers / 2, c)));
  return {
    ...{ firstFrame, conversations: 100 },
    ...{ logGeneration: table(layers, columns, at(-1)), logPerception: table(layers, columns, at(1)) },
    curves: { logGeneration: curve(-1), logPerception: curve(1) },
  };
}

export const delayOf = (interruption = estimate(6), byVector = estimate(-6.5)) => ({
  conditions: byCondition((frames) => ({ frames: estimate(frames), never: frames > 5 ? 2 : 0 })),
  differences: { interruption, steering: byVector },
});

function analysisOf(layers: number, text: string) {
  const inertia = {
    ...{ items: 100, windowFrames: 25, speakingAtOnset: 98, enterPerceptive: delayOf(), leaveGenerative: delayOf() },
    affinities: byCondition((delay) => affinities(layers, -6, 31, (frame) => 1 / (1 + Math.exp(delay - frame)))),
  };
  const vocabulary = text ? [text] : ['<PAD>', ' water', ' renewable', 'ing', ' the', '<PAD>', ' how'];
  const tokens = {
    firstFrame: 40,
    topTokens: table(layers, 30, (layer, c) => vocabulary[Math.floor(vocabulary.length * uniformOf(layer, c))]),
    logEmitted: table(layers, 30, (layer, c) => 3 * (layer / layers - 1) * (1 + uniformOf(c))),
    emitted: range(30).map((c) => vocabulary[c % vocabulary.length]),
    words: range(5).map((n) => ({ text: text || 'treatment', startFrame: 42 + 5 * n, endFrame: 47 + 5 * n })),
  };
  const cloud = (layer: number, side: number) =>
    table(
      layers > 12 ? 150 : 20,
      2,
      (n, axis) => (axis ? 0 : side) + uniformOf(layer, side, n, axis) + uniformOf(n, axis),
    );
  return {
    settings: {
      ...bench,
      frameSeconds: 0.08,
      labelLayers: [4, 9],
      logThresholds: { generation: -9, perception: -9 },
      steering,
    },
    turnTaking: affinities(layers, -30, 60, (frame) => 1 / (1 + Math.exp(frame - 3))),
    inertia: { turns: inertia, zbb: inertia },
    lens: [{ id: text || 'turn-00', text: text || 'How does water treatment work?', listening: tokens }],
    pca: {
      ...{ fitted: { conversations: 50, frames: 900 }, heldOut: { conversations: 50, frames: 900 } },
      layers: range(layers).map((layer) => ({
        ...{
          layer,
          explainedVariance: [0.31, 0.12],
          points: { perceptive: cloud(layer, 0), generative: cloud(layer, 1) },
        },
        accuracy: {
          meanDifference: estimate(0.95, 0.02),
          firstComponent: estimate(0.8, 0.05),
          secondComponent: estimate(0.5, 0.1),
        },
      })),
    },
    attention: {
      ...{ layer: 9, laterFrames: 10, summaryFrames: 5 },
      conditions: byCondition((delay) => ({
        weights: table(15, 10, (t, offset) => 0.1 / (1 + offset) / (t < delay ? 3 : 1)),
        scores: range(15).map((t) => estimate(t < delay ? 0.01 : 0.03, 0.003)),
        summary: estimate(0.03, 0.003),
      })),
      differences: { interruption: estimate(-0.02, 0.004), steering: estimate(0.02, 0.004) },
    },
    notes: [],
  };
}

function fdbOf(text: string) {
  const scores = {
    takeover: estimate(0.9, 0.1),
    latency: estimate(0.6, 0.1),
    rating: { ...clusteredMean([]), note: 'No judge.' },
  };
  const change = { ...scores, takeover: estimate(0.02, 0.1), latency: estimate(-0.2, 0.1) };
  const name = text || 'synthetic_user_interruption';
  return {
    ...scores,
    settings: { data: name, limit: null, steering, transcriber: 'whisper-base', rater: null },
    subsets: [{ name, task: 'user-interruption', conditions: { unsteered: scores, steered: scores }, change }],
    samples: ['unsteered', 'steered'].map((condition) => ({
      ...{ subset: name, sample: text || '1', task: 'user-interruption', condition, context: text, interruption: text },
      ...{ transcript: text, takeover: 1, latencySeconds: 0.6, rating: null, reason: '', triggers: null, audio: null },
    })),
    warnings: [],
  };
}

export const headingOf = (model = {}) => ({
  format: 'bargein-results',
  version: 1,
  model: { name: 'my-model', family: 'moshi', identity: 'f00d', precision: 'f32', device: 'cpu', ...model },
  settings: { seed: 0, textTemperature: 0.7, threads: 2 },
});

export function everyPart({ layers = 12, items = 100, text = '', name = text || 'my-model' } = {}) {
  const contrasts = (interruption: number, seed: number, steered = {}) =>
    trialsOf({ 'no-interruption': 0.9, interruption, ...steered }, { seed });
  const trials = (rate: number) => inCondition(contrasts(rate, 1), 'interruption');
  const grid = { layers: [4, 6, 8, 10, 11], strengths: [1.5, 3, 5.5, 8], spansFrames: [1, 3, 6] };
  const repeats = range(3).map((seed) => contrasts(0.3, seed, { steered: 0.85 }));
  const shared = { settings: { ...bench, ...scoring }, warnings: [] };
  const classes = { perceptive: { frames: 900, agreement: 0.99 }, generative: { frames: 900, agreement: 0.93 } };
  return {
    ...headingOf({ name }),
    fit: {
      settings: { conversations: 100, labelLayers: [4, 9] },
      labels: { method: 'affinity', logThresholds: { generation: -9, perception: -9 }, classes },
    },
    zbb: zbbOf(trialsOf(RATES, { items, text })),
    analysis: analysisOf(layers, text),
    sweep: {
      ...shared,
      settings: { ...shared.settings, ...grid },
      dev: {
        unsteered: meanScores(trials(0.3)),
        cells: grid.layers.flatMap((layer) =>
          grid.strengths.flatMap((strength) =>
            grid.spansFrames.map((spanFrames) => ({
              ...{ layer, strength, spanFrames },
              ...meanScores(trials(0.9 - 0.06 * Math.hypot(layer - 8, 2 * (strength - 5.5), spanFrames - 3))),
            })),
          ),
        ),
      },
      chosen: { layer: 8, strength: 5.5, spanFrames: 3 },
      test: {
        unsteered: meanScores(trials(0.3)),
        steered: meanScores(trials(0.8)),
        gain: meanScores(trials(0.8), trials(0.3)),
      },
    },
    doses: {
      ...shared,
      doses: [0, 160, 320, 640].map((ms) => ({ fillerMs: ms, ...contrastsOf(contrasts(0.3 + ms / 1100, ms)) })),
    },
    repeats: {
      ...shared,
      runs: repeats.map((own, seed) => ({ seed, ...contrastsOf(own) })),
      pooled: contrastsOf(repeats.flat()),
    },
    falseTriggers: {
      ...shared,
      settings: { ...shared.settings, steering: { layer: 8, strength: 5.5, spanFrames: 3 } },
      rates: [null, 8, 2, 0.5].map((intervalSeconds, n) => ({
        ...{
          intervalSeconds,
          triggersPerAnswer: 6 / (intervalSeconds ?? Infinity),
          quality: estimate(4.2 - n * n * 0.2, 0.2),
        },
        ...meanScores(trials(0.9 - 0.02 * n ** 3)),
        change: n > 0 ? meanScores(trials(0.9 - 0.02 * n ** 3), trials(0.9)) : undefined,
      })),
    },
    fdb: fdbOf(text),
  };
}

const second = () => encodeWav([new Float32Array(24_000)], 24_000);

export function storeResults(folder: string, results) {
  mkdirSync(join(folder, 'audio'), { recursive: true });
  writeFileSync(join(folder, 'results.json'), JSON.stringify(results));
  writeFileSync(join(folder, trialsOf()[0].audio), second());
  return folder;
}

/** The folder of a `run --lens`. Frame t's top token at layer L is `t.L`, unless `text` is given. */
export function storeRecording(folder: string, { frames = 30, layers = 4, text = '' } = {}) {
  const lines = range(frames).map((frame) => {
    const logs = (key: string) => range(layers).map((layer) => -8 * uniformOf(key, frame, layer));
    return JSON.stringify({
      ...{ frame, text: frame % 9 ? '' : text || ' so', steering: frame === 10 ? 5.5 : 0, emitted: text || '<PAD>' },
      ...{ logGeneration: logs('g'), logPerception: frame < frames - 1 ? logs('p') : null, logEmitted: logs('e') },
      topTokens: range(layers).map((layer) => text || `${frame}.${layer}`),
    });
  });
  const words = [{ text: text || 'Dolphins', startSeconds: 0.4, endSeconds: 0.8 }];
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'trace.jsonl'), `${lines.join('\n')}\n`);
  writeFileSync(join(folder, 'conversation.wav'), second());
  writeFileSync(
    join(folder, 'words.json'),
    JSON.stringify({ format: 'bargein-words', version: 1, transcriber: 'whisper-base', frameSeconds: 0.08, words }),
  );
  return folder;
}
