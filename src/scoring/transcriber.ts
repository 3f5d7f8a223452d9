import { existsSync } from 'node:fs';
import { audibleStretches, loudFrames } from '../audio/levels.js';
import { resample } from '../audio/resample.js';
import { openSource } from '../checkpoints/source.js';
import { sum } from '../lists.js';
import { SAMPLE_RATE } from '../models/whisper/weights.js';
import { loadWhisper, WHISPER_SLOTS, WINDOW_SECONDS } from '../models/whisper/whisper.js';
import type { OnProgress } from '../progress.js';
import { type DeviceOptions, withDevice } from '../tensor/select.js';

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

/** Raise it when a change here alters transcripts, so that stored ones are made again. */
const PREPARATION_VERSION = 1;
/** Whisper drops the first word of a tightly cut clip. */
const LEAD_SECONDS = 0.5;
/** It also tends to stop at a long pause, such as the one between an old answer and a new one. */
const LONGEST_PAUSE_SECONDS = 0.4;

/**
 * A clip's speech with its pauses shortened, in windows that Whisper can take.
 * Silence, which it would read as "you", gives none.
 */
function speechWindows(samples: Float32Array): Float32Array[] {
  if (!loudFrames(samples, 0.08 * SAMPLE_RATE).includes(true)) return [];
  const [lead, margin] = [LEAD_SECONDS * SAMPLE_RATE, (LONGEST_PAUSE_SECONDS * SAMPLE_RATE) / 2];
  const room = WINDOW_SECONDS * SAMPLE_RATE - 2 * lead;
  const pieces = audibleStretches(samples, SAMPLE_RATE, LONGEST_PAUSE_SECONDS).flatMap(([start, end]) =>
    cutToFit(samples.subarray(Math.max(0, start - margin), end + margin), room),
  );
  const lengthOf = (group: Float32Array[]): number => sum(group.map((piece) => piece.length));
  const groups: Float32Array[][] = [[]];
  for (const piece of pieces) {
    if (lengthOf(groups[groups.length - 1]) + piece.length > room) groups.push([]);
    groups[groups.length - 1].push(piece);
  }
  return groups.map((group) => {
    const window = new Float32Array(lead + lengthOf(group));
    for (const [n, piece] of group.entries()) window.set(piece, lead + lengthOf(group.slice(0, n)));
    return window;
  });
}

/** Cuts speech that is longer than `room`, in the last gap between words that fits. */
function cutToFit(speech: Float32Array, room: number): Float32Array[] {
  if (speech.length <= room) return [speech];
  const [lastStart = 0] = audibleStretches(speech.subarray(0, room), SAMPLE_RATE, 0.05).at(-1) ?? [];
  const cut = lastStart > room / 2 ? lastStart : room;
  return [speech.subarray(0, cut), ...cutToFit(speech.subarray(cut), room)];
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
    return {
      name: source.name,
      identity: [whisper.identity, whisper.precision, device.backend, PREPARATION_VERSION].join('-'),
      batch: WHISPER_SLOTS,
      transcribe: async (clips, sampleRate) => {
        const resampled = await Promise.all(clips.map((clip) => resample(clip, sampleRate, SAMPLE_RATE)));
        const windows = resampled.map(speechWindows);
        const texts = whisper.transcribe(windows.flat()).map(({ text }) => text);
        return windows.map(({ length }) => texts.splice(0, length).join(' '));
      },
      close: () => device.arena.close(),
    };
  });
}
