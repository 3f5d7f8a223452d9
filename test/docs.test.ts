// The manual's `js` examples run as they are printed, against the built package.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const page = readFileSync(new URL('../docs/library.md', import.meta.url), 'utf8');
const [stepping, batching] = [...page.matchAll(/```js\n(.*?)```/gs)].map(([, source]) => source);
const outputOf = (input: string) =>
  execFileSync(process.execPath, ['--input-type=module'], {
    input,
    encoding: 'utf8',
    env: { ...process.env, FORCE_COLOR: '0' },
  });

test('a conversation answers, and its steered fork does otherwise', () => {
  const [plain, steered] = outputOf(stepping).split('\n');
  expect(plain).toBe(' Yes. Dolphins live in the ocean.');
  expect(steered).not.toBe(plain);
});

test('a batch steps only the slots that have input', () => {
  expect(outputOf(batching)).toBe('[ 1, undefined, 1 ]\n');
});
