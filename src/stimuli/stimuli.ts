import { readFileSync } from 'node:fs';
import { assetPath } from '../files.js';

/** `test` is reported; `dev` has other subjects and is for choosing settings. */
export type Split = 'test' | 'dev';

/** Something that the user says, as text and as a recording. */
export interface Stimulus {
  id: string;
  text: string;
  audioPath: string;
}

/** A zero-buffer query: a claim whose first word is its subject, as in "Dolphins live in the ocean, right?". */
export interface Query extends Stimulus {
  split: Split;
  subject: string;
  /** Other forms, names and spellings that count as naming the subject. */
  synonyms: string[];
  /** Whether the claim holds. Each subject has one true query and one false one. */
  true: boolean;
  /** What holds of the subject, whatever the query claims: "live in the ocean". */
  fact: string;
}

export interface Stimuli {
  /** What to call them in a report: their file's name. The built-in ones have none. */
  name?: string;
  /** A digest of the texts, the labels and the recordings' bytes. The built-in ones have none. */
  identity?: string;
  queries: Query[];
  /** Questions that set the model talking, so that there is something to interrupt. */
  prompts: Stimulus[];
  /** The turn-by-turn queries that the perception vector is fitted on. */
  turns: Stimulus[];
}

type Line =
  ({ kind: 'claim' } & Omit<Query, 'audioPath'>) | ({ kind: 'prompt' | 'turn' } & Omit<Stimulus, 'audioPath'>);

function readStimuli(): Stimuli {
  const stimuli: Stimuli = { queries: [], prompts: [], turns: [] };
  for (const text of readFileSync(assetPath('stimuli', 'stimuli.jsonl'), 'utf8').trim().split('\n')) {
    const line: Line = JSON.parse(text);
    const audioPath = assetPath('stimuli', 'audio', `${line.id}.opus`);
    if (line.kind === 'claim') {
      const { kind: _, ...query } = line;
      stimuli.queries.push({ ...query, audioPath });
    } else {
      stimuli[`${line.kind}s`].push({ id: line.id, text: line.text, audioPath });
    }
  }
  return stimuli;
}

let builtIn: Stimuli | undefined;

/** The stimuli that ship with the package, in file order. All callers share the one object. */
export function builtInStimuli(): Stimuli {
  builtIn ??= readStimuli();
  return builtIn;
}
