import { existsSync } from 'node:fs';
import { resample } from '../audio/resample.js';
import { openSource } from '../checkpoints/source.js';
import { InputError } from '../errors.js';
import { WHISPER_SLOTS } from '../models/whisper/decoder.js';
import { SAMPLE_RATE } from '../models/whisper/weights.js';
import { loadWhisper } from '../models/whisper/whisper.js';
import type { OnProgress } from '../progress.js';
import { type DeviceOptions, withDevice } from '../tensor/select.js';
import { placeWords, type SpeechWindow, speechWindows } from './speech-windows.js';

/** A word with its punctuation and no spaces. Times count from the start of its clip. */
export interface Word {
  text: string;
  startSeconds: number;
  endSeconds: number;
}

export interface Transcriber {
  readonly name: string;
  /** Names all that decides a transcript. */
  readonly identity: string;
  /** How many clips it likes to be given together. */
  readonly batch: number;
  /** English text for each mono clip. Silence gives an empty one. */
  transcribe(clips: readonly Float32Array[], sampleRate: number): Promise<string[]>;
  /** The same words, in order, with their times. */
  transcribeWords?(clips: readonly Float32Array[], sampleRate: number): Promise<Word[][]>;
  close(): void;
}

/** A transcriber's `transcribeWords`, for work that cannot do without it. */
export function timedWords(transcriber: Transcriber): NonNullable<Transcriber['transcribeWords']> {
  if (transcriber.transcribeWords) return transcriber.transcribeWords.bind(transcriber);
  throw new InputError(
    `The transcriber ${transcriber.name} gives no word times. Choose a Whisper whose generation_config.json lists its alignment_heads, such as whisper-base.`,
  );
}

/** Raise it when a change here alters transcripts, so that stored ones are made again. */
const PREPARATION_VERSION = 1;

/** Has all the clips' windows heard together. Gives, for each clip, what `read` makes of each of its windows. */
async function byWindow<Heard, Result>(
  clips: readonly Float32Array[],
  sampleRate: number,
  hear: (windows: Float32Array[]) => Heard[],
  read: (heard: Heard, window: SpeechWindow) => Result,
): Promise<Result[][]> {
  const resampled = await Promise.all(clips.map((clip) => resample(clip, sampleRate, SAMPLE_RATE)));
  const windows = resampled.map(speechWindows);
  const heard = hear(windows.flat().map(({ samples }) => samples));
  return windows.map((own) => heard.splice(0, own.length).map((result, n) => read(result, own[n])));
}

/** Loads `whisper-SIZE` (OpenAI's, from the hub), or a hub id or folder in the same layout. Close it when done. */
export function loadTranscriber(
  name: string,
  options: DeviceOptions & { onProgress?: OnProgress } = {},
): Promise<Transcriber> {
  const isPreset = /^whisper-[\w.-]+$/.test(name) && !existsSync(name);
  const source = openSource(isPreset ? `openai/${name}` : name, 'a name such as whisper-base', options.onProgress);
  return withDevice(options, async (device) => {
    const whisper = await loadWhisper(source, device, options.onProgress);
    const { align } = whisper;
    return {
      name: source.name,
      identity: [whisper.identity, whisper.precision, device.backend, PREPARATION_VERSION].join('-'),
      batch: WHISPER_SLOTS,
      transcribe: async (clips, sampleRate) => {
        const texts = await byWindow(clips, sampleRate, whisper.transcribe, ({ text }) => text);
        return texts.map((parts) => parts.join(' '));
      },
      transcribeWords:
        align &&
        (async (clips, sampleRate) =>
          (await byWindow(clips, sampleRate, align, placeWords)).map((parts) => parts.flat())),
      close: () => device.arena.close(),
    };
  });
}
