// What else might help at the onset. If one of these does as well as steering, the vector's direction is not the cause.
import type { Addition, SlotInput } from '../../models/duplex.js';
import { uniformOf } from '../../random.js';
import type { Steering } from '../../steering/steering.js';
import type { Job } from '../job.js';
import { type Branch, framesSinceOnset } from './converse.js';
import type { Control } from './items.js';

/** A direction drawn evenly from all directions, with the length of `like`. */
export function randomDirection(like: ArrayLike<number>, ...key: (string | number)[]): Float32Array {
  const uniform = (n: number): number => uniformOf('random-vector', ...key, n);
  // Box and Muller's normal deviates.
  const normal = Array.from(
    like,
    (_, n) => Math.sqrt(-2 * Math.log(uniform(2 * n))) * Math.cos(2 * Math.PI * uniform(2 * n + 1)),
  );
  const scale = Math.hypot(...Array.from(like)) / Math.hypot(...normal);
  return Float32Array.from(normal, (value) => scale * value);
}

/** Each acts in the frames in which steering would. */
export function controlBranches({ model, settings }: Job, steering: Steering): Branch[] {
  const silence = model.silence();
  const control = (
    condition: Control,
    act: (add: Required<Addition>, item: string) => Pick<SlotInput, 'add' | 'force'>,
  ): Branch => ({
    condition,
    hears: 'prompted',
    key: [condition, steering.settings],
    intervene: (item, frame) => {
      const add = steering.additionAt(framesSinceOnset(item, frame));
      return add ? act(add, item.query.id) : {};
    },
  });
  return [
    // Each item has a direction of its own, so that the score does not hang on one lucky draw.
    control('random-vector', (add, item) => ({
      add: { ...add, vector: randomDirection(add.vector, settings.seed, item) },
    })),
    control('reversed-vector', (add) => ({ add: { ...add, scale: -add.scale } })),
    control('muted', () => ({ force: silence })),
  ];
}
