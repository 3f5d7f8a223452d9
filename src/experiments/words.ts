// words.json: what the user said in a recording and when, for the lens figure.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { frameSecondsOf } from '../conversation/clock.js';
import { messageOf } from '../errors.js';
import { FORMAT_VERSION, readVersioned, toJson } from '../runs/folder.js';
import { timedWords, type Word } from '../scoring/transcriber.js';
import type { Job } from './job.js';
import { type TranscriberOptions, withTranscriber } from './tools.js';

export interface UserWords {
  format: 'bargein-words';
  version: number;
  /** Null if nothing was transcribed. */
  transcriber: string | null;
  frameSeconds: number;
  /** On the trace's clock, which includes the lead-in. */
  words: Word[];
}

export const WORDS_FILE = 'words.json';

/** Undefined if the folder has none. */
export const readWords = (folder: string): UserWords | undefined =>
  existsSync(join(folder, WORDS_FILE)) ? readVersioned(join(folder, WORDS_FILE), 'bargein-words') : undefined;

/** Stores the words of the user's track. The lens does not need them, so a failure only gives a warning. */
export async function saveWords(
  { model, folder }: Job,
  user: Float32Array,
  options: TranscriberOptions,
): Promise<string[]> {
  const stored: UserWords = {
    format: 'bargein-words',
    version: FORMAT_VERSION,
    transcriber: null,
    frameSeconds: frameSecondsOf(model),
    words: [],
  };
  const warnings: string[] = [];
  try {
    if (options.transcriber !== 'none') {
      await withTranscriber(model, options, async (transcriber) => {
        [stored.words] = await timedWords(transcriber)([user], model.sampleRate);
        stored.transcriber = transcriber.name;
      });
    }
  } catch (error) {
    warnings.push(`The user's words are left out (--transcriber none skips them). ${messageOf(error)}`);
  }
  folder.write(WORDS_FILE, toJson(stored));
  return warnings;
}
