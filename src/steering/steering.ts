// Applies a perception vector after an onset, with a strength that decays (equation 7).

import { checkCount, checkIndex } from '../checks.js';
import { InputError } from '../errors.js';
import type { Addition, DuplexModel } from '../models/duplex.js';
import { identityOf, type PerceptionVector, readVector, type Schedule } from './vector.js';

export interface SteeringOptions extends Partial<Schedule> {
  /** A vector, or the path of its file. */
  vector?: PerceptionVector | string;
  /** Accepts a vector that was fitted on other weights of the same size. */
  allowOtherCheckpoint?: boolean;
}

export interface Steering {
  /** What results record of it. `vector` names its content. */
  settings: Schedule & { vector: string };
  origin: Pick<PerceptionVector, 'model' | 'fit'>;
  /** What to add that many frames after the onset, if anything. */
  additionAt(framesSinceOnset: number): Required<Addition> | undefined;
}

/** A schedule for this model: the defaults, changed by what the user set. */
export function resolveSchedule(model: DuplexModel, defaults: Schedule, options: Partial<Schedule>): Schedule {
  const { layer = defaults.layer, strength = defaults.strength, spanFrames = defaults.spanFrames } = options;
  checkIndex('Layer', layer, model.layerCount);
  checkCount('The span', spanFrames, 10_000);
  if (!Number.isFinite(Math.fround(strength)))
    throw new InputError(`The strength is ${strength}. Give a number such as 5.5.`);
  return { layer, strength, spanFrames };
}

/** Reads the vector if it is a path, and checks that it belongs to the model. */
export async function openVector(
  model: DuplexModel,
  given: PerceptionVector | string,
  { allowOtherCheckpoint }: SteeringOptions,
): Promise<PerceptionVector> {
  const [name, vector] = typeof given === 'string' ? [given, await readVector(given)] : ['The vector', given];
  const { directions, model: fitted } = vector;
  const refit = `Fit one with \`bargein fit --model ${model.info.name}\``;
  if (directions.length !== model.layerCount || directions[0].length !== model.width) {
    throw new InputError(
      `${name} was fitted on another checkpoint (${fitted.name}): it has ${directions.length} layers of width ` +
        `${directions[0].length}, and this model has ${model.layerCount} of width ${model.width}. ${refit}.`,
    );
  }
  if (fitted.identity !== model.info.identity && !allowOtherCheckpoint) {
    throw new InputError(
      `${name} was fitted on another checkpoint (${fitted.name}, ${fitted.identity.slice(0, 12)}), not on this one ` +
        `(${model.info.identity.slice(0, 12)}). ${refit}, or pass --allow-other-checkpoint.`,
    );
  }
  return vector;
}

export function steerWith({ directions, model, fit }: PerceptionVector, schedule: Schedule): Steering {
  const { layer, strength, spanFrames } = schedule;
  return {
    settings: { ...schedule, vector: identityOf(directions) },
    origin: { model, fit },
    additionAt: (elapsed) =>
      elapsed >= 0 && elapsed < spanFrames
        ? { layer, vector: directions[layer], scale: strength * (1 - elapsed / spanFrames) }
        : undefined,
  };
}

/** Undefined if there is no vector. */
export async function createSteering(model: DuplexModel, options: SteeringOptions): Promise<Steering | undefined> {
  const { vector: given, layer, strength, spanFrames } = options;
  if (given === undefined) {
    resolveSchedule(model, model.preset, options);
    if ((layer ?? strength ?? spanFrames) === undefined) return undefined;
    throw new InputError('A layer, strength or span does nothing without a vector. Add --vector, from `bargein fit`.');
  }
  const vector = await openVector(model, given, options);
  return steerWith(vector, resolveSchedule(model, vector.schedule, options));
}
