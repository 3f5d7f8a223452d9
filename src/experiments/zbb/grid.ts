// The schedules that a sweep tries, and how it chooses among them.
import { InputError } from '../../errors.js';
import type { DuplexModel } from '../../models/duplex.js';
import { resolveSchedule } from '../../steering/steering.js';
import type { Schedule } from '../../steering/vector.js';
import type { Scores } from './contrasts.js';

export interface Grid {
  layers: number[];
  strengths: number[];
  spansFrames: number[];
}

const MOST_CELLS = 5000;

export const cellsOf = ({ layers, strengths, spansFrames }: Grid): Schedule[] =>
  layers.flatMap((layer) =>
    strengths.flatMap((strength) => spansFrames.map((spanFrames) => ({ layer, strength, spanFrames }))),
  );

/** Each axis has the values listed, or else the one value set, or else some around the model's preset. */
export function gridOf(model: DuplexModel, options: Partial<Grid & Schedule>): Grid {
  const { preset, layerCount } = model;
  const axis = (listed: number[] | undefined, set: number | undefined, usual: number[]): number[] =>
    [...new Set(listed ?? (set === undefined ? usual : [set]))].sort((a, b) => a - b);
  const eighth = Math.ceil(layerCount / 8);
  const grid = {
    layers: axis(
      options.layers,
      options.layer,
      [-3, -2, -1, 0, 1].map((n) => preset.layer + n * eighth).filter((layer) => layer >= 0 && layer < layerCount),
    ),
    strengths: axis(
      options.strengths,
      options.strength,
      [0.25, 0.5, 1, 2].map((n) => n * preset.strength),
    ),
    spansFrames: axis(options.spansFrames, options.spanFrames, [1, preset.spanFrames, 2 * preset.spanFrames]),
  };
  const cells = grid.layers.length * grid.strengths.length * grid.spansFrames.length;
  if (cells === 0 || cells > MOST_CELLS) {
    throw new InputError(`The sweep has ${cells} cells. Give layers, strengths and spans for 1 to ${MOST_CELLS}.`);
  }
  for (const cell of cellsOf(grid)) resolveSchedule(model, preset, cell);
  return grid;
}

/**
 * The index of the cell with the highest sum of correctness and IWOR. A tie goes to the gentlest steering, which a
 * false trigger would cost least, and then to the layer nearest the preset's.
 */
export function chooseCell(cells: readonly (Schedule & Scores)[], preset: Schedule): number {
  // Rounded, so that 0.1 + 0.2 ties with 0.3 + 0.
  const score = ({ correctness, iwor }: Scores): number =>
    Math.round(1e9 * ((correctness.mean ?? 0) + (iwor.mean ?? 0)));
  // Equation 7's weights add up to (span + 1) / 2.
  const push = ({ strength, spanFrames }: Schedule): number => Math.abs(strength) * (spanFrames + 1);
  const distance = ({ layer }: Schedule): number => Math.abs(layer - preset.layer);
  const [best] = cells.toSorted((a, b) => score(b) - score(a) || push(a) - push(b) || distance(a) - distance(b));
  return cells.indexOf(best);
}
