// What users stored with a release opens in every later one. These files are never made again.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { formatResults, readResults, readVector, writeReport } from '../../src/index.js';
import { RunFolder } from '../../src/runs/folder.js';
import { scratch } from '../support/fixtures.js';

test('a run folder of format version 1', async () => {
  const folder = scratch();
  cpSync(new URL('../fixtures/version-1', import.meta.url), folder, { recursive: true });
  expect(new RunFolder(folder).settingsOf('zbb')).toMatchObject({ split: 'test', limit: 12 });

  const results = readResults(folder);
  expect(formatResults(results)).toMatch(/Correctness +0.75 ± 0.17 +0.25 ± 0.11 +0.58 ± 0.20/);
  expect(readFileSync(writeReport(folder), 'utf8').match(/<audio/g)).toHaveLength(36);

  const { directions, schedule, fit } = await readVector(join(folder, 'vector.gguf'));
  expect(directions.map((direction) => Math.hypot(...direction))).toEqual(results.fit?.norms);
  expect([schedule, fit.labels]).toEqual([{ layer: 8, strength: 5.5, spanFrames: 3 }, results.fit?.labels]);
});
