// What the readings around the onset come to: inertia (section 3.4, appendix C) and attention (appendix G).
import { both } from '../../analysis/affinities.js';
import { changesOf } from '../../analysis/inertia.js';
import type { Thresholds } from '../../analysis/labels.js';
import { mean } from '../../analysis/tables.js';
import {
  columnEstimates,
  describeAffinities,
  differencesOf,
  estimateOf,
  mapConditions,
  roundedTable,
} from './estimates.js';
import { type AttentionSettings, LEAD_FRAMES, type OnsetReading, WINDOW_FRAMES } from './onsets.js';
import type { Attention, ByCondition, Delay, Inertia } from './result.js';

/** About the length of a query's first word. */
const SUMMARY_FRAMES = 5;

/** Item n is in cluster `clusters[n]`. */
export function inertiaOf(
  readings: ByCondition<OnsetReading>,
  clusters: readonly string[],
  thresholds: Thresholds,
): Inertia {
  const changes = mapConditions(readings, ({ affinities }) =>
    affinities.curves.map((curves) =>
      changesOf(
        both((affinity) => curves[affinity].slice(LEAD_FRAMES)),
        thresholds,
      ),
    ),
  );
  const delayOf = (change: keyof ReturnType<typeof changesOf>): Delay => {
    const frames = mapConditions(changes, (items) => items.map((item) => item[change] ?? WINDOW_FRAMES));
    return {
      conditions: mapConditions(frames, (values) => ({
        frames: estimateOf(values, clusters),
        never: values.filter((value) => value === WINDOW_FRAMES).length,
      })),
      differences: differencesOf(frames, clusters),
    };
  };
  return {
    items: clusters.length,
    windowFrames: WINDOW_FRAMES,
    speakingAtOnset: readings.interruption.speaking,
    affinities: mapConditions(readings, ({ affinities }) => describeAffinities(affinities, -LEAD_FRAMES, clusters)),
    enterPerceptive: delayOf('enterPerceptive'),
    leaveGenerative: delayOf('leaveGenerative'),
  };
}

/** The readings were made with those settings. */
export function attentionOf(
  readings: ByCondition<OnsetReading>,
  clusters: readonly string[],
  settings: AttentionSettings,
): Attention {
  const read = mapConditions(readings, ({ attention }) => {
    const { weights, scores } = attention as Required<OnsetReading>['attention'];
    return { weights, scores, summaries: scores.map((item) => mean(item.slice(0, SUMMARY_FRAMES))) };
  });
  return {
    ...settings,
    summaryFrames: SUMMARY_FRAMES,
    conditions: mapConditions(read, ({ weights, scores, summaries }) => ({
      weights: roundedTable(weights),
      scores: columnEstimates(scores, clusters),
      summary: estimateOf(summaries, clusters),
    })),
    differences: differencesOf(
      mapConditions(read, ({ summaries }) => summaries),
      clusters,
    ),
  };
}
