// Both affinities around the end of the user's turn (figures 2 and 3).
import { affinitiesOf, pooled } from '../../analysis/affinities.js';
import { framesIn } from '../../conversation/clock.js';
import { play } from '../../conversation/play.js';
import type { Batch, Pass } from '../../models/duplex.js';
import type { Job } from '../job.js';
import { inTurnGroups, type RecordedTurn, replayOf } from '../turns.js';
import { describeAffinities } from './estimates.js';
import type { Affinities } from './result.js';

/** On each side. */
const WINDOW_SECONDS = 4;

/** The first frame after the user's turn. */
export const turnEndOf = ({ userTalks }: RecordedTurn): number => userTalks[1] + 1;

/** Each conversation's passes over its stretch [from, to), with the lens. The frames before it need none. */
export function replayWithLens(
  batch: Batch,
  stretches: { turn: RecordedTurn; from: number; to: number }[],
  onPass?: () => void,
): Pass[][] {
  for (const _ of play(
    batch,
    stretches.map(({ turn, from }) => replayOf(turn, 0, from)),
  ))
    onPass?.();
  const passes = stretches.map((): Pass[] => []);
  for (const [slot, pass] of play(
    batch,
    stretches.map(({ turn, from, to }) => replayOf(turn, from, to)),
    { lens: true },
  )) {
    passes[slot].push(pass);
    onPass?.();
  }
  return passes;
}

export async function turnTaking(job: Job, turns: RecordedTurn[], width: number): Promise<Affinities> {
  const after = framesIn(job.model, WINDOW_SECONDS);
  const before = turns.reduce((least, turn) => Math.min(least, turnEndOf(turn)), after);
  const groups = await inTurnGroups(job, turns, {
    stage: 'analysis',
    task: 'Reading the ends of turns',
    width,
    key: ['turn-taking', before, after],
    run: (batch, group, onPass) => {
      const stretches = group.map((turn) => ({ turn, from: turnEndOf(turn) - before, to: turnEndOf(turn) + after }));
      const passes = replayWithLens(batch, stretches, onPass);
      return pooled(passes.map((stretch) => affinitiesOf(stretch, job.model.preset.labelLayers)));
    },
  });
  return describeAffinities(
    pooled(groups),
    0 - before,
    turns.map(({ id }) => id),
  );
}
