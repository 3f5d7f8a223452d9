// Both affinities over a stretch of frames, averaged over conversations (the paper's section 3.3).
import type { Pass } from '../models/duplex.js';
import { logMeanOver } from './labels.js';
import { cellwise, logMeanExp, transposed } from './tables.js';

type Affinity = 'logGeneration' | 'logPerception';
export type Both<T> = Record<Affinity, T>;

export const both = <T>(make: (affinity: Affinity) => T): Both<T> => ({
  logGeneration: make('logGeneration'),
  logPerception: make('logPerception'),
});

export interface MeanAffinities {
  /** [layer][frame]: the log of the mean probability. */
  maps: Both<number[][]>;
  /** For each conversation, [frame]: the log of its mean over the label layers. */
  curves: Both<number[]>[];
}

/** One conversation's, from passes that were read with the lens and a next frame. */
export function affinitiesOf(passes: readonly Pick<Pass, Affinity>[], labelLayers: [number, number]): MeanAffinities {
  const byFrame = both((affinity) => passes.map((pass) => pass[affinity] as Float32Array));
  return {
    maps: both((affinity) => transposed(byFrame[affinity])),
    curves: [both((affinity) => byFrame[affinity].map((layers) => logMeanOver(layers, labelLayers)))],
  };
}

/** All the parts' conversations together. Their stretches are of one length. */
export function pooled(parts: readonly MeanAffinities[]): MeanAffinities {
  const conversations = parts.map(({ curves }) => curves.length);
  return {
    maps: both((affinity) =>
      cellwise(
        parts.map(({ maps }) => maps[affinity]),
        (logs) => logMeanExp(logs, conversations),
      ),
    ),
    curves: parts.flatMap(({ curves }) => curves),
  };
}
