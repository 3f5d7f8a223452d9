// Seconds, samples and frames.
import type { DuplexModel } from '../models/duplex.js';

export type Clock = Pick<DuplexModel, 'sampleRate' | 'frameSamples'>;

export const frameSecondsOf = (clock: Clock): number => clock.frameSamples / clock.sampleRate;

export const samplesIn = (clock: Clock, seconds: number): number => Math.round(seconds * clock.sampleRate);

/** The frames that cover that many samples. */
export const framesOver = (clock: Clock, samples: number): number => Math.ceil(samples / clock.frameSamples);

export const framesIn = (clock: Clock, seconds: number): number => framesOver(clock, samplesIn(clock, seconds));

/** That many frames of silence, with each clip placed at its first sample. */
export function track(clock: Clock, frames: number, ...clips: [start: number, clip: Float32Array][]): Float32Array {
  const samples = new Float32Array(frames * clock.frameSamples);
  for (const [start, clip] of clips) samples.set(clip, start);
  return samples;
}
