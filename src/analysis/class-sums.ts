// The perception vector (equation 6) from running sums, so that no hidden state is kept.
import type { Pass } from '../models/duplex.js';
import type { State } from './labels.js';

/** For each class: its frames, and the sum of their hidden states by layer. */
export type ClassSums = Record<State, { frames: number; layers: number[][] }>;

export function emptySums(layerCount: number, width: number): ClassSums {
  const empty = (): ClassSums[State] => ({
    frames: 0,
    layers: Array.from({ length: layerCount }, () => new Array(width).fill(0)),
  });
  return { perceptive: empty(), generative: empty() };
}

/** Adds one frame's layers, or the sum over several frames. */
export function addTo(total: ClassSums[State], layers: Pass['layers'] | number[][], frames = 1): void {
  total.frames += frames;
  for (const [layer, values] of total.layers.entries()) {
    for (let n = 0; n < values.length; n++) values[n] += layers[layer][n];
  }
}

/** By layer: the mean perceptive state minus the mean generative state. */
export const meanDifference = ({ perceptive, generative }: ClassSums): Float32Array[] =>
  perceptive.layers.map((values, layer) =>
    Float32Array.from(
      values,
      (value, n) => value / perceptive.frames - generative.layers[layer][n] / generative.frames,
    ),
  );
