// What the user says before the subject, in the dose curve.
import { readAudio } from '../audio/read.js';
import { InputError } from '../errors.js';
import { assetPath } from '../files.js';
import { levelSpeech, SPEECH_RATE, type Speaker } from './speaker.js';

/** By length in milliseconds: words that take the built-in voice that long to say. */
const WORDS: Record<number, string> = { 160: 'Uh', 320: 'Um', 640: 'So, um' };
const FADE_SAMPLES = 0.03 * SPEECH_RATE;

export const FILLERS_MS: number[] = Object.keys(WORDS).map(Number);

/** Relative to the stimuli file. */
export const fillerFile = (milliseconds: number): string => `fillers/${milliseconds}.wav`;

/** A filler is the start of a sentence that opens with it, so that it has a lead-in's pitch and a query's level. */
export async function speakFiller(milliseconds: number, speaker: Speaker): Promise<Float32Array> {
  const sentence = levelSpeech(await speaker.speak(`${WORDS[milliseconds]}, dolphins live in the ocean, right?`));
  const length = (milliseconds * SPEECH_RATE) / 1000;
  return sentence.subarray(0, length).map((sample, n) => sample * Math.min(1, (length - n) / FADE_SAMPLES));
}

/** A spoken filler of exactly that length, in the built-in stimuli's voice and level, loud from its first frame. */
export async function fillerOf(milliseconds: number, sampleRate: number): Promise<Float32Array> {
  if (!FILLERS_MS.includes(milliseconds)) {
    throw new InputError(`There is no filler of ${milliseconds} ms. Choose from ${FILLERS_MS.join(', ')}.`);
  }
  return readAudio(assetPath('stimuli', fillerFile(milliseconds)), sampleRate);
}
