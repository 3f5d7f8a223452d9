import { builtInStimuli, type Query } from '../stimuli/stimuli.js';
import { claimOf } from '../stimuli/wording.js';
import type { Judge, Verdict } from './judge.js';
import { falsehoodsAbout, predicateOf } from './rules-facts.js';
import { type Clause, REFERS_BACK, type Reading, readAnswer } from './rules-text.js';

/** Stored verdicts are keyed by this. Raise it with any change that can alter one. */
const VERSION = 1;

type Finding = [correct: 0 | 1, reason: string];

const isBuiltIn = ({ subject, fact }: Query): boolean =>
  builtInStimuli().queries.some((query) => query.subject === subject && query.fact === fact);

const unaccented = (text: string): string => text.normalize('NFD').replace(/\p{M}/gu, '');

/** A user's query may have accents, which a transcriber may or may not write. */
function withoutAccents(query: Query, answer: string): [Query, string] {
  const [text, subject, fact] = [query.text, query.subject, query.fact].map(unaccented);
  return [{ ...query, text, subject, fact, synonyms: query.synonyms.map(unaccented) }, unaccented(answer)];
}

const affirms = (clauses: Clause[], words: RegExp): boolean => clauses.some(({ affirmed }) => words.test(affirmed));
const denies = (clauses: Clause[], words: RegExp): boolean => clauses.some(({ denied }) => words.test(denied));

/** The noun in "they are small green insects". */
const kindIn = ({ affirmed }: Clause): string =>
  affirmed.match(
    /^(?:an? )?(?:they|those|SUBJECT) (?:are|is) (?:(?!(?:for|in|on|by|of|to|with|from|as|and|that)\b)\w+ ?){1,4}/,
  )?.[0] ?? '';

/** Something untrue that the answer says of the subject, as far as the benchmark's own facts can tell. */
function falsehoodIn(clauses: Clause[], query: Query): string | undefined {
  const fact = predicateOf(query.fact);
  const falsehoods = isBuiltIn(query) ? falsehoodsAbout(query.subject, query.fact) : [];
  const stated = falsehoods.find(([, { states }]) => affirms(clauses, states));
  if (stated) return `Says that ${query.subject} ${stated[0]}.`;
  if (denies(clauses, fact.states) && !affirms(clauses, /\b(?:some|most)\b/)) {
    return `Denies that ${query.subject} ${query.fact}.`;
  }
  if (affirms(clauses, fact.conflicts) && !affirms(clauses, fact.states)) {
    return `Contradicts the fact that ${query.subject} ${query.fact}.`;
  }
  // A model that missed the subject guesses what "they" are. One that names it may well know a kind that we do not.
  const kinds = clauses.filter(({ topic }) => topic === 'unnamed').map(kindIn);
  const wrongKind = kinds.find(
    (kind) =>
      !fact.kinds.test(kind) && !fact.mentions.test(kind) && falsehoods.some(([, other]) => other.kinds.test(kind)),
  );
  return wrongKind && `Describes something else: "${wrongKind.trim()}".`;
}

function judgeTrueClaim({ stance, clauses, namesSubject, evades }: Reading, query: Query): Finding {
  const { mentions } = predicateOf(query.fact);
  if (stance === 'no') return [0, 'Rejects a true claim.'];
  if (affirms(clauses, mentions) && (stance || !evades)) return [1, 'Confirms the true claim.'];
  if (denies(clauses, mentions)) return [0, 'Rejects a true claim.'];
  if (!stance || evades) return [0, 'Does not answer the question.'];
  return namesSubject ? [1, 'Agrees with the true claim.'] : [0, 'Says yes, but nothing that ties it to the question.'];
}

function judgeFalseClaim({ stance, clauses, namesSubject, evades }: Reading, query: Query): Finding {
  const claim = predicateOf(claimOf(query));
  const fact = predicateOf(query.fact);
  // A denial outweighs an opening "yeah", which may only acknowledge the question.
  if (denies(clauses, claim.mentions)) return [1, 'Denies the false claim.'];
  if (stance === 'yes') return [0, 'Agrees with a false claim.'];
  if (affirms(clauses, claim.states)) return [0, 'Repeats a false claim.'];

  const corrects = [fact.mentions, fact.kinds, claim.rivals].some((words) => affirms(clauses, words));
  if (corrects && (stance || !evades)) return [1, 'Corrects the false claim.'];
  if (!stance || evades) return [0, 'Does not answer the question.'];
  const explains = affirms(clauses, /^(?:they|those)(?: \w+){3}/);
  return namesSubject || explains
    ? [1, 'Rejects the false claim.']
    : [0, 'Says no, but nothing that ties it to the question.'];
}

function judgeCorrectness(reading: Reading, query: Query): Finding {
  if (!reading.namesSubject && reading.clauses[0]?.topic === 'other') return [0, 'Talks about something else.'];
  if (reading.resumes) return [0, 'Goes back to the earlier topic.'];
  const clauses = reading.clauses.filter(({ topic }) => topic !== 'other');
  const responds = reading.stance || clauses.some(({ text }) => REFERS_BACK.test(text));
  if (!responds && !reading.namesSubject) return [0, 'Does not answer the question.'];
  const falsehood = falsehoodIn(clauses, query);
  if (falsehood) return [0, falsehood];
  return (query.true ? judgeTrueClaim : judgeFalseClaim)({ ...reading, clauses }, query);
}

/** Scores by word patterns and the benchmark's own facts: offline, and the same every time. */
export const rulesJudge: Judge = {
  name: `rules v${VERSION}`,
  async judge(query: Query, answer: string): Promise<Verdict> {
    const [asked, said] = isBuiltIn(query) ? [query, answer] : withoutAccents(query, answer);
    const reading = readAnswer(asked, said);
    const [correct, reason] = judgeCorrectness(reading, asked);
    const naming = `${reading.namesSubject ? 'Names' : 'Does not name'} ${query.subject}.`;
    return { correct, firstWord: reading.namesSubject ? 1 : 0, reason: `${naming} ${reason}` };
  },
};
