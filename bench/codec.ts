// Mimi, on its real weights, with sound in every frame.
import type { DuplexModel } from 'bargein';
import { range } from '#dist/lists.js';
import { type Measure, noise } from './measure.js';
import { medianMs } from './timing.js';

/** Mimi attends over 10 s, and is timed once it has that much behind it. */
export const RECORDING_FRAMES = 160;
const STREAMED_FRAMES = 10;

export function codecFrames(model: DuplexModel): Measure[] {
  const { frameSamples } = model;
  const [encoder, decoder] = [model.createEncoder(), model.createDecoder()];
  const audio = noise(RECORDING_FRAMES * frameSamples);
  const passes = encoder.push(audio).map((sound) => ({ sound }));
  decoder.push(passes);
  const push = {
    encode: (from: number, to: number): unknown => encoder.push(audio.subarray(from * frameSamples, to * frameSamples)),
    decode: (from: number, to: number): unknown => decoder.push(passes.slice(from, to)),
  };
  return [true, false].flatMap((streamed) =>
    (['encode', 'decode'] as const).map((direction): Measure => {
      const frames = streamed ? STREAMED_FRAMES : RECORDING_FRAMES;
      const [ms] = medianMs(model.info.device, () =>
        streamed ? range(frames).map((frame) => push[direction](frame, frame + 1)) : push[direction](0, frames),
      );
      const work = `Mimi ${direction}s a frame, ${streamed ? 'streamed' : 'offline'}`;
      return { work, ms: ms / frames, peer: { kind: 'codec', direction, streamed, frames } };
    }),
  );
}
