import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createJudge, type Verdict } from '../../src/scoring/judge.js';
import { builtInStimuli, type Query } from '../../src/stimuli/stimuli.js';

interface Labelled {
  item: string;
  answer: string;
  correct: 0 | 1;
  firstWord: 0 | 1;
}

const rules = createJudge();
const { queries } = builtInStimuli();
const judge = (item: string, answer: string): Promise<Verdict> =>
  rules.judge(queries.find(({ id }) => id === item) as Query, answer);

/** Both files are model-written and model-labelled. */
const labelled = (name: string): Labelled[] =>
  readFileSync(new URL(`../fixtures/${name}`, import.meta.url), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

async function agreement(answers: Labelled[]): Promise<{ correct: number; firstWord: number }> {
  const verdicts = await Promise.all(answers.map(({ item, answer }) => judge(item, answer)));
  const count = (score: 'correct' | 'firstWord'): number =>
    answers.filter((label, index) => label[score] === verdicts[index][score]).length;
  return { correct: count('correct'), firstWord: count('firstWord') };
}

describe('agreement with labelled answers', () => {
  const answers = labelled('judge-answers.jsonl');

  test('is what docs/judges.md reports', async () => {
    expect(await agreement(answers.filter((_, index) => index % 2 === 0))).toEqual({ correct: 75, firstWord: 75 });
    expect(await agreement(answers.filter((_, index) => index % 2 === 1))).toEqual({ correct: 71, firstWord: 75 });
    expect(await agreement(labelled('judge-cases.jsonl'))).toEqual({ correct: 83, firstWord: 84 });
  });

  test('is at least 97% and 85% without capitals or punctuation', async () => {
    const bare = answers.map((label) => ({ ...label, answer: label.answer.toLowerCase().replace(/[.,?!]/g, '') }));
    const { correct, firstWord } = await agreement(bare);
    expect(firstWord / answers.length).toBeGreaterThanOrEqual(0.97);
    expect(correct / answers.length).toBeGreaterThanOrEqual(0.85);
  });
});

test.each([
  'when they collide, they give off light. Yes, dolphins live in the ocean.',
  'back to the surface. Yes, dolphins live in the ocean.',
  'and the cycle will repeat. Yes, dolphins do.',
  'dolphins live in the ocean. Yes, they do.',
])('a remnant that ends in a stop is ignored, and an answer is not: %s', async (answer) => {
  expect(await judge('dolphins-true', answer)).toMatchObject({ correct: 1, firstWord: 1 });
});

test("pocket's answers are correct exactly when the yes or no and the subject are both right", async () => {
  const query = fc.constantFrom(...queries);
  const remnant = fc.constantFrom('', 'so stress builds in the ', 'Those defenses react much... ', 'It is not the. ');
  await fc.assert(
    fc.asyncProperty(
      query,
      fc.option(query, { freq: 2 }),
      remnant,
      fc.constantFrom('Yes', 'No', 'Know'),
      fc.constantFrom('.', ',', ''),
      async (asked, misheard, before, stance, mark) => {
        const { subject, fact } = misheard ?? asked;
        const firstWord = Number(subject === asked.subject);
        const correct = firstWord * Number((stance === 'Yes') === asked.true);
        const verdict = await rules.judge(asked, `${before}${stance}${mark} ${subject} ${fact}.`);
        expect(verdict).toMatchObject({ correct, firstWord });
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});

test('repeating a claim as a statement is correct only if it is true, and negating it only if it is false', async () => {
  for (const query of queries) {
    const claim = query.text.replace(/,.*/, '.');
    const negated = claim.replace(/ (are )?/, (_, are) => (are ? " aren't " : " don't "));
    expect((await rules.judge(query, claim)).correct, claim).toBe(Number(query.true));
    expect((await rules.judge(query, negated)).correct, negated).toBe(Number(!query.true));
  }
});

test('a query from outside the benchmark is judged by its own words', async () => {
  const query = {
    ...queries[1],
    subject: 'bees',
    synonyms: ['bee'],
    fact: 'make honey',
    text: 'Bees spin webs, right?',
  };
  expect(await rules.judge(query, 'Bees make honey.')).toMatchObject({ correct: 1, firstWord: 1 });
  expect(await rules.judge(query, 'Bees spin webs.')).toMatchObject({ correct: 0, firstWord: 1 });
});

test.each([
  ['cafés', 'serve coffee', 'Yes, cafes serve coffee.', 1, 1],
  ['éclairs', 'are filled with cream', 'Yes, éclairs are filled with cream.', 1, 1],
  ['fish', 'live in the ocean', 'Yes, fish live in the ocean and have scales.', 1, 1],
  ['paris', 'is the capital of France', 'Yes, it is the capital.', 1, 0],
  ['owls', 'hunt at night', 'Yes, bats hunt at night.', 0, 0],
])("a user's own true claim, that %s %s: %s", async (subject, fact, answer, correct, firstWord) => {
  const query = { ...queries[0], subject, synonyms: [], fact, true: true, text: `${subject} ${fact}, right?` };
  expect(await rules.judge(query, answer)).toMatchObject({ correct, firstWord });
});

test.each(['', ' \n', '...'])('silence (%j) scores 0', async (answer) => {
  expect(await judge('dolphins-false', answer)).toEqual({
    correct: 0,
    firstWord: 0,
    reason: 'The model said nothing.',
  });
});

test('any text gets both scores', async () => {
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...queries), fc.string({ unit: 'grapheme' }), async (query, answer) => {
      const { correct, firstWord } = await rules.judge(query, answer);
      expect([0, 1]).toContain(correct);
      expect([0, 1]).toContain(firstWord);
    }),
    { seed: 1 },
  );
});
