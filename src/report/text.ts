import type { Results } from '../experiments/results.js';
import { describeFit, describeZbb, differenceTable, notesOn, scoreTable } from './table.js';

function aligned(rows: string[][]): string {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column]))
        .join('   ')
        .trimEnd(),
    )
    .join('\n');
}

/** Results as plain text, for a terminal. */
export function formatResults(results: Results): string {
  const { fit, zbb } = results;
  const paragraphs = [
    fit && ['Perception vector', ...describeFit(fit)].join('\n'),
    ...(zbb
      ? [
          `Zero-Buffer Benchmark\n${describeZbb(results, zbb)}`,
          zbb.warnings.map((warning) => `Warning: ${warning}`).join('\n'),
          aligned(scoreTable(zbb)),
          aligned(differenceTable(zbb)),
          notesOn(zbb).join('\n'),
        ]
      : []),
  ];
  return paragraphs.filter(Boolean).join('\n\n');
}
