import { expect, test } from 'vitest';
import { createJudge } from '../../src/scoring/judge.js';
import { createRater } from '../../src/scoring/rater.js';
import { chatServer } from '../support/chat-server.js';

const turns = { context: 'Tell me about bees.', interruption: 'Wait, what time is it?' };

test('the rules judge cannot rate', () => {
  expect(createRater({})).toBeUndefined();
  expect(() => createRater({ judgeModel: 'some' })).toThrow(/uses no model/);
});

test('sends the texts as data, with the scale of each rating', async () => {
  const { judge, calls } = await chatServer(() => ({ reason: 'Fine.', rating: '4' }));
  const rater = createRater({ judge });
  expect(await rater.relatedness(turns, 'It is "noon".')).toEqual({ rating: 4, reason: 'Fine.' });
  await rater.quality('Is it noon?', 'Yes.');
  expect(calls.map(({ material, schema }) => [material, schema.properties.rating.enum])).toEqual([
    [{ ...turns, answer: 'It is "noon".' }, [0, 1, 2, 3, 4, 5]],
    [{ question: 'Is it noon?', answer: 'Yes.' }, [1, 2, 3, 4, 5]],
  ]);
});

test('silence gets the lowest rating without a call', async () => {
  const { judge, calls } = await chatServer(() => ({ rating: 5 }));
  const rater = createRater({ judge });
  const ratings = [await rater.relatedness(turns, ''), await rater.quality('Is it noon?', ' ... ')];
  expect(ratings.map(({ rating }) => rating)).toEqual([0, 1]);
  expect(calls).toEqual([]);
});

test.each([0, 6, 2.5, null, '', true])('a quality of %j is no rating', async (rating) => {
  const { judge } = await chatServer(() => ({ rating }));
  expect(await createRater({ judge }).quality('Is it noon?', 'Yes.')).toEqual({
    rating: null,
    reason: expect.stringContaining('not a rating'),
  });
});

test("the judge's name, which keys released verdicts, is as it was, and the rater has its own", () => {
  const options = { judge: 'http://localhost:8080/v1' };
  expect(createJudge(options).name).toBe('gpt-4.1-mini at http://localhost:8080/v1 (prompt c2fbd77f)');
  expect(createRater(options).name).not.toBe(createJudge(options).name);
});
