// The Zero-Buffer Benchmark's three conditions, run once. Compiling, forking and steering are included.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { DuplexModel, PerceptionVector } from 'bargein';
import { type EncodedItem, encodeItem, paperBranches, Tree } from '#dist/experiments/zbb/converse.js';
import { CONDITIONS, stageItem } from '#dist/experiments/zbb/items.js';
import { runTrials } from '#dist/experiments/zbb/trials.js';
import { planZbb } from '#dist/experiments/zbb/zbb.js';
import { chunksOf, range } from '#dist/lists.js';
import { steerWith } from '#dist/steering/steering.js';
import { type Measure, noise } from './measure.js';
import { onceMs } from './timing.js';

/** `out` is an empty folder. */
type Options = { out: string; limit?: number; batch?: number };

function branchesFor({ layerCount, width, info, preset }: DuplexModel): ReturnType<typeof paperBranches> {
  const directions = range(layerCount).map(() => noise(width));
  // It was never fitted, and steering does not read how.
  const fit = {} as PerceptionVector['fit'];
  return paperBranches(steerWith({ directions, model: info, schedule: preset, fit }, preset));
}

/** From encoded audio to tokens. */
export async function zbbSteps(model: DuplexModel, options: Options): Promise<Measure> {
  const { job, items, settings } = await planZbb(model, options);
  const encoded: EncodedItem[] = [];
  for (const item of items) encoded.push(await encodeItem(model, item, settings));
  const branches = branchesFor(model);
  const ms = await onceMs(() => {
    for (const group of chunksOf(encoded, settings.batch)) {
      const tree = new Tree(model, group, { slots: settings.batch, opening: job.settings, keep: (pass) => pass });
      for (const branch of branches) tree.play(branch);
      tree.close();
    }
  });
  const frames = Math.max(...encoded.map(({ timeline }) => timeline.end));
  return {
    work: `A ZBB's steps: ${items.length} items of up to ${frames} frames, ${settings.batch} at a time`,
    ms,
    peer: { kind: 'steps', conversations: CONDITIONS.length * items.length, frames, steps: frames, codec: false },
  };
}

/** From the user's audio, none of it encoded before, to the model's. The peer gets the same audio in `out`. */
export async function zbbAudio(model: DuplexModel, options: Options): Promise<Measure> {
  const { out } = options;
  const bench = await planZbb(model, options);
  const timelines = [];
  for (const [n, item] of bench.items.entries()) {
    const { timeline, alone, prompted } = await stageItem(model, item, bench.settings);
    writeFileSync(join(out, `${n}.alone.f32`), alone);
    writeFileSync(join(out, `${n}.prompted.f32`), prompted);
    timelines.push(timeline);
  }
  const { layer, strength, spanFrames } = model.preset;
  writeFileSync(join(out, 'job.json'), JSON.stringify({ timelines, layer, strength, spanFrames }));

  const usualCache = process.env.BARGEIN_CACHE;
  process.env.BARGEIN_CACHE = join(out, 'cache');
  const ms = await onceMs(() =>
    runTrials(bench, {
      task: '',
      branches: branchesFor(model),
      score: async (trials) => trials.map(({ said }) => model.decode(said).length),
    }),
  );
  process.env.BARGEIN_CACHE = usualCache ?? '';
  return {
    work: `A ZBB of ${bench.items.length} items on pocket, audio in to audio out`,
    ms,
    peer: { kind: 'zbb', folder: out },
  };
}
