// Vega runs in a child process. It can be loaded and run only asynchronously (it has a top-level await), while
// `writeReport` is synchronous, and a command that draws nothing should not wait for it to load.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Figure } from './figure.js';

/** The built program, from `src/` as from `dist/`. */
const PROGRAM = fileURLToPath(new URL('../../../dist/report/figures/draw.js', import.meta.url));

/** Each figure's SVG. The ids in them differ, so that they can share a page. */
export function renderFigures(figures: readonly Figure[]): string[] {
  if (figures.length === 0) return [];
  const input = JSON.stringify(figures.map(({ spec }) => spec));
  return JSON.parse(
    execFileSync(process.execPath, [PROGRAM], { input, encoding: 'utf8', maxBuffer: Infinity, stdio: 'pipe' }),
  );
}
