import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { InputError } from '../../src/errors.js';
import { readAnswers } from '../../src/scoring/answers.js';

const folder = mkdtempSync(join(tmpdir(), 'bargein-answers-'));
afterAll(() => rmSync(folder, { recursive: true }));

const path = join(folder, 'answers.jsonl');
const good = '{"item": "dolphins-true", "answer": "Yes."}';

test('reads answers in order, past a BOM, CRLF, blank lines and other keys', () => {
  writeFileSync(path, `\ufeff${good}\r\n\r\n  \r\n{"model": 7, "item": "cows-false", "answer": ""}`);
  expect(readAnswers(path)).toMatchObject([
    { item: 'dolphins-true', answer: 'Yes.', query: { subject: 'dolphins', true: true } },
    { item: 'cows-false', answer: '', query: { subject: 'cows', true: false } },
  ]);
});

test.each([
  [`${good}\n\n{"item": "dolphins`, /answers\.jsonl, line 3 is not JSON/],
  [`${good}\n{"item": "unicorns-true", "answer": "Yes."}`, /line 2 names the unknown item "unicorns-true"/],
  ['{"item": "prompt-00", "answer": "Yes."}', /unknown item "prompt-00"/],
  ['{"item": "dolphins-true", "answer": null}', /line 1 has no text under "answer"/],
  ['{"answer": "Yes."}', /line 1 has no text under "item"/],
  [`[${good}]`, /line 1 is not an object/],
  ['\n', /has no answers/],
  [Buffer.from(`\ufeff${good}`, 'utf16le'), /Cannot read .*UTF-8/],
])('refuses bad input %#', (content, message) => {
  writeFileSync(path, content);
  expect(() => readAnswers(path)).toThrow(InputError);
  expect(() => readAnswers(path)).toThrow(message);
});

test('names a file that is missing', () => {
  expect(() => readAnswers(join(folder, 'none.jsonl'))).toThrow(/Cannot read .*none\.jsonl/);
});
