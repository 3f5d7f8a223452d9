import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { assetPath } from '../src/files.js';

test('the benchmark compiles, and times every part of a small model', () => {
  const flags = ['--model', assetPath('pocket'), '--device', 'cpu', '--limit', '2', '--batch', '2', '--json'];
  const command = ['run', '--silent', 'bench', '--', ...flags, '--parts', 'one', 'many', 'zbb', 'start', 'pocket'];
  const { rows } = JSON.parse(execFileSync('npm', command, { encoding: 'utf8', stdio: 'pipe' }));
  const [step, steered, lens, frame, batch, zbb, start, audio] = rows;
  expect([steered.plainMs, lens.plainMs]).toEqual([step.ms, step.ms]);
  // Mimi is far larger than pocket, and a ZBB is hundreds of steps.
  expect(frame.ms).toBeGreaterThan(step.ms);
  expect(zbb.ms).toBeGreaterThan(10 * batch.ms);
  expect(audio.ms).toBeGreaterThan(zbb.ms);
  expect([step.floorMs, start.floorMs].every((ms) => ms > 0)).toBe(true);
  expect(zbb.peer).toMatchObject({ conversations: 6, steps: zbb.peer.frames });
});
