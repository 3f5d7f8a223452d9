import { readAudio } from '../audio/read.js';
import { InputError } from '../errors.js';
import { assetPath } from '../files.js';

/** The lengths of the shipped fillers. */
export const FILLERS_MS = [160, 320, 640];

/** A spoken filler of exactly that length, in the built-in stimuli's voice and level, loud from its first frame. */
export async function fillerOf(milliseconds: number, sampleRate: number): Promise<Float32Array> {
  if (!FILLERS_MS.includes(milliseconds)) {
    throw new InputError(`There is no filler of ${milliseconds} ms. Choose from ${FILLERS_MS.join(', ')}.`);
  }
  return readAudio(assetPath('stimuli', 'fillers', `${milliseconds}.wav`), sampleRate);
}
