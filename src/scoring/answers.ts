import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { InputError, messageOf } from '../errors.js';
import { builtInStimuli, type Query } from '../stimuli/stimuli.js';

const Line = z.object({ item: z.string(), answer: z.string() });

const FORMAT = 'Write UTF-8 with one object a line, such as {"item": "dolphins-true", "answer": "Yes, dolphins do."}.';

function readText(path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new InputError(`Cannot read ${path}: ${messageOf(error)}. Give the path of a JSON Lines file in UTF-8.`);
  }
}

function parseLine(text: string, place: string): z.infer<typeof Line> {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new InputError(`${place} is not JSON: ${messageOf(error)}. ${FORMAT}`);
  }
  const line = Line.safeParse(json);
  if (line.success) return line.data;
  const [key] = line.error.issues[0].path;
  throw new InputError(`${place} ${key ? `has no text under "${String(key)}"` : 'is not an object'}. ${FORMAT}`);
}

/** Reads answers to the built-in queries from a JSON Lines file, in order. Keys other than `item` and `answer` are ignored. */
export function readAnswers(path: string): { item: string; query: Query; answer: string }[] {
  const queries = new Map(builtInStimuli().queries.map((query) => [query.id, query]));
  const answers = readText(path)
    .split('\n')
    .flatMap((text, index) => {
      if (!text.trim()) return [];
      const place = `${path}, line ${index + 1}`;
      const { item, answer } = parseLine(text.trim(), place);
      const query = queries.get(item);
      if (!query) {
        throw new InputError(
          `${place} names the unknown item "${item}". Use the id of a benchmark query: its subject, then -true or -false, as in dolphins-true.`,
        );
      }
      return [{ item, query, answer }];
    });
  if (answers.length === 0) throw new InputError(`${path} has no answers. ${FORMAT}`);
  return answers;
}
