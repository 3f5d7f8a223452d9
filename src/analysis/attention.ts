// How much later frames attend to an interruption's first ones (the paper's appendix G).
import { range } from '../lists.js';
import type { Pass } from '../models/duplex.js';

/**
 * [t][offset - 1]: the weight that frame t + offset gives frame t, for t below `frames` and offsets up to
 * `laterFrames`. `passes` start at frame 0. The mean of row t is s_t of equation 9.
 */
export const attentionMap = (
  passes: readonly Pick<Pass, 'attention'>[],
  frames: number,
  laterFrames: number,
): number[][] =>
  range(frames).map((t) => range(laterFrames).map((n) => (passes[t + n + 1].attention as Float32Array)[n + 1]));
