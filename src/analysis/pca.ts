// Principal components of the two classes' hidden states at one layer (the paper's appendix D).
import { EigenvalueDecomposition, Matrix } from 'ml-matrix';
import { range, sum } from '../lists.js';
import type { State } from './labels.js';

export interface Axes {
  /** Midway between the class means. */
  centre: number[];
  /** Unit vectors that point to the perceptive class: the two components, then the difference of the class means. */
  directions: number[][];
  /** Each component's share of the variance. */
  explainedVariance: [number, number];
}

/** The directions along which a held-out frame is classified, in the order of `Axes.directions`. */
export const DIRECTIONS = ['firstComponent', 'secondComponent', 'meanDifference'] as const;

function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let total = 0;
  for (let n = 0; n < a.length; n++) total += a[n] * b[n];
  return total;
}

/** The classes have equally many frames. */
export function fitAxes({ perceptive, generative }: Record<State, readonly Float32Array[]>): Axes {
  const frames = new Matrix([...perceptive, ...generative]);
  const centre = frames.mean('column');
  frames.subRowVector(centre);
  const combine = (weights: number[]): number[] => Matrix.rowVector(weights).mmul(frames).getRow(0);
  const difference = combine(range(frames.rows).map((row) => (row < perceptive.length ? 1 : -1)));

  // There are far fewer frames than a large model's width. With centred frames X, an eigenvector u of X Xᵀ gives the
  // component Xᵀ u, and its eigenvalue is that component's sum of squares.
  const { realEigenvalues: ascending, eigenvectorMatrix } = new EigenvalueDecomposition(frames.mmulByTranspose(), {
    assumeSymmetric: true,
  });
  const [first, second] = [frames.rows - 1, frames.rows - 2];
  const components = [first, second].map((column) => combine(eigenvectorMatrix.getColumn(column)));
  const towardsPerceptive = (direction: number[]): number[] => {
    const length = (dot(direction, difference) < 0 ? -1 : 1) * Math.sqrt(dot(direction, direction));
    return direction.map((value) => (length === 0 ? 0 : value / length));
  };
  const share = (column: number): number => (ascending[column] > 0 ? ascending[column] / sum(ascending) : 0);
  return {
    centre,
    directions: [...components, difference].map(towardsPerceptive),
    explainedVariance: [share(first), share(second)],
  };
}

/** A hidden state's place along each direction. It is positive on the perceptive side of the midpoint. */
export function project({ centre, directions }: Axes, hidden: Float32Array): number[] {
  const centred = centre.map((value, n) => hidden[n] - value);
  return directions.map((direction) => dot(direction, centred));
}
