// When each token was spoken, from the cross-attention of the heads that follow the audio. It is OpenAI's method.
import { range } from '../../lists.js';

/** Of an encoder position. */
export const POSITION_SECONDS = 0.02;
const MEDIAN_WIDTH = 7;

/** By alignment head: the weights on each position, in the pass that chose one token. */
export type Gaze = Float32Array[];

/** One head's weights [tokens][positions], as standard scores among the tokens at each position. */
function standardized(rows: Float32Array[]): Float32Array[] {
  const scores = rows.map((row) => new Float32Array(row.length));
  for (const position of rows[0].keys()) {
    const mean = rows.reduce((total, row) => total + row[position], 0) / rows.length;
    const deviation = Math.sqrt(rows.reduce((total, row) => total + (row[position] - mean) ** 2, 0) / rows.length);
    for (const [token, row] of rows.entries()) scores[token][position] = (row[position] - mean) / (deviation || 1);
  }
  return scores;
}

/** The row is mirrored at its ends. */
function medianFiltered(row: Float32Array): Float32Array {
  const [reach, last] = [MEDIAN_WIDTH >> 1, row.length - 1];
  if (last < reach) return row;
  const near = new Float32Array(MEDIAN_WIDTH);
  return row.map((_, position) => {
    for (let n = 0; n < MEDIAN_WIDTH; n++) near[n] = row[last - Math.abs(last - Math.abs(position + n - reach))];
    return near.sort()[reach];
  });
}

/** Dynamic time warping: where the path with the greatest sum through [tokens][positions] enters each token. */
export function warp(scores: Float32Array[]): number[] {
  const positions = scores[0].length;
  // Row and column 0 lie outside.
  const best = range(scores.length + 1).map(() => new Float64Array(positions + 1).fill(-Infinity));
  best[0][0] = 0;
  for (const [token, row] of scores.entries()) {
    const [above, here] = [best[token], best[token + 1]];
    for (let n = 0; n < positions; n++) here[n + 1] = row[n] + Math.max(above[n], above[n + 1], here[n]);
  }
  const starts = scores.map(() => 0);
  for (let token = scores.length - 1, n = positions - 1; token > 0; ) {
    const [diagonal, above, before] = [best[token][n], best[token][n + 1], best[token + 1][n]];
    starts[token] = n;
    if (before < Math.max(diagonal, above)) token--;
    if (above <= Math.max(diagonal, before)) n--;
  }
  return starts;
}

/** The position at which each token starts. The first starts at 0, wherever the speech does. */
export function tokenStarts(gazes: Gaze[]): number[] {
  const total = gazes.map(([row]) => new Float32Array(row.length));
  for (const head of gazes[0].keys()) {
    for (const [token, row] of standardized(gazes.map((gaze) => gaze[head])).entries()) {
      for (const [position, score] of medianFiltered(row).entries()) total[token][position] += score;
    }
  }
  return warp(total);
}

/** The position in [from, to] on which the heads together put the most weight. */
export function focusOf(gaze: Gaze, from: number, to: number): number {
  const weights = range(to - from + 1).map((n) => gaze.reduce((total, row) => total + row[from + n], 0));
  return from + weights.indexOf(Math.max(...weights));
}
