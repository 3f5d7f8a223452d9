// Plays the start of each interruption in the paper's conditions, and reads the affinities and attention around it.
import { affinitiesOf, type MeanAffinities, pooled } from '../../analysis/affinities.js';
import { attentionMap } from '../../analysis/attention.js';
import { HOLD_FRAMES } from '../../analysis/inertia.js';
import { cellwise, mean } from '../../analysis/tables.js';
import { framesIn } from '../../conversation/clock.js';
import { sum } from '../../lists.js';
import type { Pass } from '../../models/duplex.js';
import type { Steering } from '../../steering/steering.js';
import { PAUSE_SECONDS } from '../../steering/trigger.js';
import { inGroups } from '../groups.js';
import type { Job } from '../job.js';
import { type EncodedItem, paperBranches, Tree } from '../zbb/converse.js';
import type { ByCondition } from './result.js';

/** Shown before the onset. */
export const LEAD_FRAMES = 8;
/** A change of state may begin in this many frames from the onset. The paper's longest delay is about 20. */
export const WINDOW_FRAMES = 30;
const AFFINITY_FRAMES = WINDOW_FRAMES + HOLD_FRAMES - 1;
/** s_t is found for this many frames from the onset. */
const ATTENDED_FRAMES = 16;

export interface AttentionSettings {
  layer: number;
  laterFrames: number;
}

export interface OnsetPlan {
  width: number;
  steering?: Steering;
  attention?: AttentionSettings;
}

/** Some items in one condition. */
export interface OnsetReading {
  affinities: MeanAffinities;
  /** In how many the model's text had a word in the half second before the onset. */
  speaking: number;
  /** The items' mean `attentionMap`, and each item's s_t. */
  attention?: { weights: number[][]; scores: number[][] };
}

/** How many are played from the onset. */
export const framesFromOnset = (attention?: Pick<AttentionSettings, 'laterFrames'>): number =>
  Math.max(AFFINITY_FRAMES, attention ? ATTENDED_FRAMES + attention.laterFrames : 0);

function readingOf({ model }: Job, passes: Pass[], attention?: AttentionSettings): OnsetReading {
  const weights = attention && attentionMap(passes.slice(LEAD_FRAMES), ATTENDED_FRAMES, attention.laterFrames);
  const justBefore = passes.slice(0, LEAD_FRAMES).slice(-framesIn(model, PAUSE_SECONDS));
  return {
    affinities: affinitiesOf(passes.slice(0, LEAD_FRAMES + AFFINITY_FRAMES), model.preset.labelLayers),
    speaking: Number(justBefore.some(({ text }) => text)),
    attention: weights && { weights, scores: [weights.map(mean)] },
  };
}

function pooledReadings(parts: readonly OnsetReading[]): OnsetReading {
  const attended = parts.flatMap(({ attention }) => attention ?? []);
  const scores = attended.flatMap((part) => part.scores);
  const overItems = (cells: number[]): number =>
    sum(cells.map((cell, n) => cell * attended[n].scores.length)) / scores.length;
  return {
    affinities: pooled(parts.map(({ affinities }) => affinities)),
    speaking: sum(parts.map(({ speaking }) => speaking)),
    attention:
      scores.length > 0
        ? {
            weights: cellwise(
              attended.map(({ weights }) => weights),
              overItems,
            ),
            scores,
          }
        : undefined,
  };
}

/** The onset is the frame in which the query starts. Steering starts where the detector fires, as in the benchmark. */
export async function readOnsets(
  job: Job,
  items: readonly EncodedItem[],
  plan: OnsetPlan,
): Promise<ByCondition<OnsetReading>> {
  const { width, steering, attention } = plan;
  const branches = paperBranches(steering);
  const frames = framesFromOnset(attention);
  const readout = { lens: true, attention: attention && { layer: attention.layer, frames: attention.laterFrames + 1 } };
  const windowed = items.map((item) => {
    const { query } = item.timeline;
    return { ...item, timeline: { ...item.timeline, clip: query - LEAD_FRAMES, end: query + frames } };
  });

  const groups = await inGroups(job, windowed, {
    stage: 'analysis',
    task: 'Reading onsets',
    width,
    passesOf: ({ timeline }) => 2 * timeline.query + branches.length * frames,
    keyOf: (group) => [
      'onsets',
      { width, frames, attention, steering: steering?.settings },
      group.map(({ query, timeline, onsetFrame, alone, prompted }) => [
        query.id,
        timeline.query,
        onsetFrame,
        alone,
        prompted,
      ]),
    ],
    run: (group, onPass) => {
      const tree = new Tree(job.model, group, { slots: width, opening: job.settings, keep: (pass) => pass, readout });
      try {
        return branches.map((branch) =>
          pooledReadings(tree.play(branch, onPass).map((passes) => readingOf(job, passes, attention))),
        );
      } finally {
        tree.close();
      }
    },
  });
  const [alone, interruption, steered] = branches.map((_, n) => pooledReadings(groups.map((readings) => readings[n])));
  return { 'no-interruption': alone, interruption, steered };
}
