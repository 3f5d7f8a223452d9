import type { Precision } from 'bargein';
import type { PeerTime, PeerTimes } from './peer.js';
import type { Measure } from './work.js';

export interface Row extends Measure {
  precision: Precision;
  theirs?: PeerTimes;
}

const duration = (ms: number): string => (ms < 10_000 ? `${ms.toFixed(2)} ms` : `${(ms / 1000).toFixed(1)} s`);
const peerCell = ({ ms, batch }: PeerTime): string => duration(ms) + (batch > 1 ? `, ${batch} at a time` : '');

function verdict({ ms, plainMs, theirs }: Row): string {
  if (plainMs !== undefined) return `adds ${(100 * (ms / plainMs - 1)).toFixed(1)}%`;
  return theirs ? `${(Math.min(theirs.shipped.ms, theirs.cut.ms) / ms).toFixed(2)}x` : '';
}

/** Markdown. A speed-up is against the better of the peer's two settings. */
export function formatTable(rows: readonly Row[]): string {
  const head = ['Work', 'Precision', 'bargein', 'moshi as shipped', 'moshi, context cut', 'Speed-up or cost'];
  const body = rows.map((row) => [
    row.work,
    row.precision,
    duration(row.ms),
    ...(row.theirs ? [row.theirs.shipped, row.theirs.cut].map(peerCell) : ['', '']),
    verdict(row),
  ]);
  const widths = head.map((_, column) => Math.max(...[head, ...body].map((cells) => cells[column].length)));
  const line = (cells: string[]): string => `| ${cells.map((cell, n) => cell.padEnd(widths[n])).join(' | ')} |`;
  return [head, widths.map((width) => '-'.repeat(width)), ...body].map(line).join('\n');
}
