// Finds and checks the recordings of a user's stimuli.
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { loudFrames, trimSilence } from '../audio/levels.js';
import { decodeAudio } from '../audio/read.js';
import { InputError } from '../errors.js';
import { digestOf } from '../files.js';
import { readInputFile } from '../input-file.js';
import type { Entry } from './entries.js';
import { fileStemOf } from './file-stem.js';
import { SPEECH_RATE } from './speaker.js';

export const MOST_SECONDS = 60;
const FRAME_SAMPLES = 0.08 * SPEECH_RATE;
const EXTENSIONS = ['opus', 'wav', 'flac', 'mp3', 'ogg'];

/** The file that an entry names, or else `audio/ID.wav` or the like. Both are relative to the stimuli file. */
export function findRecording({ row, line }: Entry, file: string): string | undefined {
  if (row.cells.audio) {
    const path = resolve(dirname(file), row.cells.audio.replaceAll('\\', '/'));
    if (existsSync(path)) return path;
    throw new InputError(
      `${row.place} names the recording ${path}, which does not exist. Give its path from the folder of ${file}.`,
    );
  }
  // Only an id that cannot lead out of the folder is tried as it is.
  const stems = new Set([/^[\w -]+$/.test(line.id) ? line.id : [], fileStemOf(line.id)].flat());
  const [path, rival] = [...stems]
    .flatMap((stem) => EXTENSIONS.map((extension) => resolve(dirname(file), 'audio', `${stem}.${extension}`)))
    .filter((candidate) => existsSync(candidate));
  if (rival)
    throw new InputError(`${row.place} could be ${path} or ${rival}. Name the one that you mean under "audio".`);
  return path;
}

/** Whether some frame is loud enough for the onset detector and the transcriber. */
export const holdsSpeech = (samples: Float32Array): boolean => loudFrames(samples, FRAME_SAMPLES).includes(true);

export interface CheckedRecording {
  /** Of its bytes. */
  digest: string;
  /** Without its silent ends. */
  seconds: number;
}

/** By digest, because each part of a study loads the file again. */
const knownSeconds = new Map<string, number>();

async function secondsOf(bytes: Buffer, path: string): Promise<number> {
  const samples = await decodeAudio(bytes, path, SPEECH_RATE, MOST_SECONDS);
  if (holdsSpeech(samples)) return trimSilence(samples, SPEECH_RATE).length / SPEECH_RATE;
  throw new InputError(
    `The recording ${path} is silent: it never passes -40 dBFS. Record it again, or raise its level.`,
  );
}

/** Decodes all of a recording, so that a bad one stops a job before it starts. `place` opens a message. */
export async function checkRecording(path: string, place: string): Promise<CheckedRecording> {
  try {
    const bytes = await readInputFile(path, 'the recording');
    const digest = digestOf(bytes);
    const seconds = knownSeconds.get(digest) ?? (await secondsOf(bytes, path));
    knownSeconds.set(digest, seconds);
    return { digest, seconds };
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${place}: ${error.message}`, { cause: error }) : error;
  }
}
