// What a file's rows mean: each is checked, and what it leaves out is inferred.
import { InputError } from '../errors.js';
import { type Column, keyOf } from './columns.js';
import { type Row, readRows } from './rows.js';
import type { Query, Split, Stimulus } from './stimuli.js';
import { claimOf, endOfSubject, singularsOf, subjectOf } from './wording.js';

/** A stimulus as a complete line of JSON Lines has it, apart from its recording. */
export type Line = ({ kind: 'claim' } & Omit<Query, keyof Stimulus>) | { kind: 'prompt' | 'turn' };

export interface Entry {
  row: Row;
  line: Line & Pick<Stimulus, 'id' | 'text'>;
}

const MOST_CHARACTERS = 1000;

/** Each value, with its spellings. The first is the one that messages offer. */
type Choices<T> = [T, string][];
const KINDS: Choices<Line['kind']> = [
  ['claim', 'claim claims query queries zbb'],
  ['prompt', 'prompt prompts'],
  ['turn', 'turn turns turnbyturn turnbyturnquery'],
];
const SPLITS: Choices<Split> = [
  ['test', 'test testing'],
  ['dev', 'dev development val valid validation'],
];
/** With the words that spreadsheets write in German, French, Spanish, Portuguese, Italian and Dutch. */
const TRUTHS: Choices<boolean> = [
  [true, 'true t yes y 1 wahr vrai verdadero verdadeiro vero waar'],
  [false, 'false f no n 0 falsch faux falso onwaar'],
];

function choose<T>({ cells, place }: Row, column: Column, choices: Choices<T>): T | undefined {
  const cell = cells[column];
  if (cell === undefined) return undefined;
  const key = /\d/.test(cell) ? cell.replace(/[.,]0+$/, '') : keyOf(cell);
  const choice = choices.find(([, spellings]) => spellings.split(' ').includes(key));
  if (choice) return choice[0];
  const offered = choices.map(([value]) => value).join(' or ');
  throw new InputError(`${place} has ${JSON.stringify(cell)} under "${column}". Write ${offered}.`);
}

const tidy = (text: string): string => text.normalize('NFC').replace(/\s+/g, ' ').trim();

function textOf({ cells, place }: Row): string {
  const [column] = Object.entries(cells).find(([, cell]) => cell.length > MOST_CHARACTERS) ?? [];
  if (column) throw new InputError(`${place} has over ${MOST_CHARACTERS} characters under "${column}". Shorten it.`);
  if (/[\p{L}\p{N}]/u.test(cells.text ?? '')) return tidy(cells.text ?? '');
  throw new InputError(`${place} has no text. Write what is said under "text", or remove the row.`);
}

/** A claim, with what only its own row says. */
interface Claim {
  row: Row;
  text: string;
  subject: string;
  true: boolean;
}

function claimIn(row: Row, text: string): Claim {
  const truth = choose(row, 'true', TRUTHS);
  if (truth === undefined) {
    throw new InputError(
      `${row.place} does not say whether its claim holds. Write true or false under "true", or, if it is no claim, prompt or turn under "kind".`,
    );
  }
  const subject = row.cells.subject ? tidy(row.cells.subject).toLowerCase() : subjectOf(text);
  if (!subject) {
    throw new InputError(
      `${row.place} does not open with its subject. Reword it, as in "Owls hunt at night, right?", or name the word to listen for under "subject".`,
    );
  }
  if (endOfSubject(text, subject) < 0 || !keyOf(subject)) {
    throw new InputError(
      `${row.place} has the subject "${subject}", which is no word of its text. Spell it as the text does, and put other forms under "synonyms".`,
    );
  }
  return { row, text, subject, true: truth };
}

/** What a subject's rows say of it. One row may speak for the others. */
function describeSubject(claims: Claim[]): Pick<Query, 'split' | 'synonyms' | 'fact'> {
  const [{ subject }] = claims;
  const splits = claims.map(({ row }) => choose(row, 'split', SPLITS));
  const [test, dev] = [claims[splits.indexOf('test')], claims[splits.indexOf('dev')]];
  if (test && dev) {
    throw new InputError(
      `${dev.row.place} puts the subject "${subject}" in dev, and ${test.row.position} puts it in test. Keep each subject in one split, so that settings are not chosen on what is reported.`,
    );
  }
  const listed = claims.flatMap(({ row }) => row.cells.synonyms?.toLowerCase().split(/[|,;\n]/) ?? []);
  const synonyms =
    listed.length > 0 ? [...new Set(listed.map(tidy))].filter(keyOf) : singularsOf(subject, claimOf(claims[0]));
  const facts = [...claims.map(statedFact), ...claims.filter((claim) => claim.true).map(claimOf)];
  return { split: dev ? 'dev' : 'test', synonyms, fact: facts.find(Boolean) ?? '' };
}

/** A fact may be given as a whole sentence. */
function statedFact({ row, subject }: Claim): string {
  const text = tidy(row.cells.fact ?? '');
  return endOfSubject(text, subject) === subject.length ? claimOf({ text, subject }) : text;
}

function queryLines(claims: Claim[]): Map<Row, Line> {
  const bySubject = new Map<string, Claim[]>(claims.map(({ subject }) => [subject, []]));
  for (const claim of claims) bySubject.get(claim.subject)?.push(claim);
  const lines = new Map<Row, Line>();
  for (const [subject, group] of bySubject) {
    const { split, synonyms, fact: shared } = describeSubject(group);
    for (const claim of group) {
      const fact = statedFact(claim) || (claim.true ? claimOf(claim) : shared);
      lines.set(claim.row, { kind: 'claim', split, subject, synonyms, true: claim.true, fact });
    }
  }
  return lines;
}

/** Gives each row its own id, or else one like the built-in ids: "owls-true", then "owls-true-2". */
function idGiver(rows: Row[]): (row: Row, line: Line) => string {
  const owners = new Map<string, Row>();
  for (const row of rows) {
    const key = row.cells.id?.normalize('NFC').toLowerCase();
    if (key === undefined) continue;
    const owner = owners.get(key);
    if (owner) {
      throw new InputError(
        `${row.place} has the id "${row.cells.id}", and ${owner.position} has "${owner.cells.id}". Give each row an id that differs in more than letter case, or leave the ids out.`,
      );
    }
    owners.set(key, row);
  }
  const counts = new Map<string, number>();
  return (row, line) => {
    if (row.cells.id) return row.cells.id.normalize('NFC');
    const base = line.kind === 'claim' ? `${line.subject}-${line.true}` : line.kind;
    for (let count = (counts.get(base) ?? 0) + 1; ; count++) {
      const id = line.kind === 'claim' && count === 1 ? base : `${base}-${count}`;
      if (owners.has(id)) continue;
      owners.set(id, row);
      counts.set(base, count);
      return id;
    }
  };
}

/** The texts and labels in a stimuli file, in order. No recording is opened. */
export function readEntries(path: string): Entry[] {
  const rows = readRows(path);
  const read = rows.map((row) => {
    const [text, kind = 'claim'] = [textOf(row), choose(row, 'kind', KINDS)];
    return { row, text, kind, claim: kind === 'claim' ? claimIn(row, text) : undefined };
  });
  const queries = queryLines(read.flatMap(({ claim }) => claim ?? []));
  const idOf = idGiver(rows);
  return read.map(({ row, text, kind }) => {
    const line = kind === 'claim' ? (queries.get(row) as Line) : { kind };
    return { row, line: { id: idOf(row, line), ...line, text } };
  });
}
