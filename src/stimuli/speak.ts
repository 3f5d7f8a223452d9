// Makes a ready stimuli folder from a file whose texts need not have recordings.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { extname, join } from 'node:path';
import { encodeOggOpus } from '../audio/ogg-opus.js';
import { encodeWav } from '../audio/wav.js';
import { httpUrl } from '../endpoint.js';
import { InputError, messageOf } from '../errors.js';
import { type OnProgress, tally } from '../progress.js';
import { endpointSpeaker } from './endpoint-speaker.js';
import { type Entry, readEntries } from './entries.js';
import { fileStemOf } from './file-stem.js';
import { FILLERS_MS, fillerFile, speakFiller } from './fillers.js';
import { kokoroSpeaker } from './kokoro.js';
import { checkRecording, findRecording, holdsSpeech, MOST_SECONDS } from './recordings.js';
import { levelSpeech, SPEECH_RATE, type Speaker } from './speaker.js';
import { BUILT_IN_FILE } from './stimuli.js';
import { WrittenFolder } from './written.js';

export interface SpeakOptions {
  out: string;
  /** `kokoro` (the default), the base URL of an OpenAI-compatible speech endpoint, or a speaker of your own. */
  speaker?: string | Speaker;
  /** The endpoint's model. */
  speakerModel?: string;
  voice?: string;
  onProgress?: OnProgress;
}

export interface Spoken {
  /** The stimuli file that was written. */
  path: string;
  /** How many texts were spoken now, how many an earlier call had spoken, and how many came with a recording. */
  spoken: number;
  kept: number;
  recorded: number;
}

const FILE = 'stimuli.jsonl';
const BITS_PER_SECOND = 38_000;

function speakerFor({ speaker = 'kokoro', speakerModel: model, voice, onProgress }: SpeakOptions): Speaker {
  if (typeof speaker !== 'string') return speaker;
  const url = httpUrl(speaker);
  if (url) return endpointSpeaker(url, { model, voice });
  if (speaker !== 'kokoro') {
    throw new InputError(
      'The speaker is not known. Give kokoro, or the base URL of a speech endpoint, such as http://localhost:8880/v1.',
    );
  }
  if (model)
    throw new InputError('--speaker-model is for an endpoint. Give its URL as --speaker, or leave the model out.');
  return kokoroSpeaker({ voice, onProgress });
}

/** Where an entry's recording goes in the folder, and where it comes from if the user has one. */
interface Plan extends Entry {
  audio: string;
  source?: string;
}

const isSameFile = (a: string, b: string): boolean =>
  existsSync(a) && existsSync(b) && realpathSync(a) === realpathSync(b);

function planFor(entry: Entry, file: string | undefined, folder: WrittenFolder): Plan {
  const stem = `audio/${fileStemOf(entry.line.id)}`;
  const spoken = { ...entry, audio: `${stem}.opus` };
  const source = file && findRecording(entry, file);
  // Where the file is in the folder, its rows find what an earlier call spoke, perhaps from other texts.
  const isEarlierSpeech =
    source &&
    !entry.row.cells.audio &&
    isSameFile(source, join(folder.path, spoken.audio)) &&
    folder.owns(spoken.audio);
  if (!source || isEarlierSpeech) return spoken;
  return { ...entry, source, audio: stem + (/^\.\w{1,5}$/.exec(extname(source))?.[0].toLowerCase() ?? '.wav') };
}

async function record({ row, line }: Entry, speaker: Speaker): Promise<Buffer> {
  const samples = await speaker.speak(line.text).catch((error) => {
    if (error instanceof InputError) throw error;
    throw new Error(`${row.place} was not spoken. ${messageOf(error)} The same command carries on from here.`, {
      cause: error,
    });
  });
  if (!holdsSpeech(samples)) throw new InputError(`${row.place} came out silent. Reword it, or try another voice.`);
  const speech = levelSpeech(samples);
  if (speech.length > MOST_SECONDS * SPEECH_RATE) {
    throw new InputError(`${row.place} takes over ${MOST_SECONDS} s to say, which is the limit. Shorten it.`);
  }
  return encodeOggOpus(speech, BITS_PER_SECOND);
}

/**
 * Writes `stimuli.jsonl` and `audio/` to `out`: it copies the recordings that `file` has, and speaks the other texts.
 * With no file it speaks the built-in texts afresh. A second call speaks only what is missing or has changed.
 */
export async function speakStimuli(file: string | undefined, options: SpeakOptions): Promise<Spoken> {
  const speaker = speakerFor(options);
  const folder = new WrittenFolder(options.out);
  const plans = readEntries(file ?? BUILT_IN_FILE).map((entry) => planFor(entry, file, folder));
  // Fillers are cut to the pace of the built-in voice.
  const fillers = file === undefined && speaker.identity === kokoroSpeaker().identity ? FILLERS_MS : [];

  const moves = plans.filter(({ source, audio }) => !(source && isSameFile(source, join(folder.path, audio))));
  for (const { source, row } of plans) if (source) await checkRecording(source, row.place);
  folder.claim([FILE, ...moves.map(({ audio }) => audio), ...fillers.map(fillerFile)]);

  for (const { source, audio } of moves) if (source) folder.write(audio, readFileSync(source));
  const recipeOf = ({ line }: Plan): string[] => [speaker.identity, line.text];
  const texts = plans.filter(({ source }) => !source);
  const missing = texts.filter((plan) => !folder.has(plan.audio, recipeOf(plan)));
  const advance = tally('Speaking', missing.length, options.onProgress);
  for (const plan of missing) {
    folder.write(plan.audio, await record(plan, speaker), recipeOf(plan));
    advance();
  }
  for (const milliseconds of fillers.filter((length) => !folder.has(fillerFile(length), speaker.identity))) {
    folder.write(
      fillerFile(milliseconds),
      encodeWav([await speakFiller(milliseconds, speaker)], SPEECH_RATE),
      speaker.identity,
    );
  }

  folder.write(FILE, Buffer.from(plans.map(({ line, audio }) => `${JSON.stringify({ ...line, audio })}\n`).join('')));
  return {
    path: join(options.out, FILE),
    spoken: missing.length,
    kept: texts.length - missing.length,
    recorded: plans.length - texts.length,
  };
}
