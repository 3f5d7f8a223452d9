// State inertia as numbers (the paper's section 3.4 and appendix C): how long after an onset the state changes.
import type { Both } from './affinities.js';
import type { Thresholds } from './labels.js';

/** A change counts once it has lasted this long, because one conversation's affinities are noisy. */
export const HOLD_FRAMES = 2;

/** Undefined if there is no such run. */
function firstRun(holds: readonly boolean[]): number | undefined {
  let length = 0;
  for (const [frame, holdsNow] of holds.entries()) {
    length = holdsNow ? length + 1 : 0;
    if (length === HOLD_FRAMES) return frame + 1 - HOLD_FRAMES;
  }
  return undefined;
}

/** The frame of each change in curves that start at the onset. */
export function changesOf(
  curves: Both<number[]>,
  thresholds: Thresholds,
): Record<'enterPerceptive' | 'leaveGenerative', number | undefined> {
  return {
    enterPerceptive: firstRun(curves.logPerception.map((value) => value >= thresholds.perception)),
    leaveGenerative: firstRun(curves.logGeneration.map((value) => value < thresholds.generation)),
  };
}
