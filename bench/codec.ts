// Mimi, on its real weights, with sound in every frame.
import { hubSource, openTensors } from '#dist/checkpoints/source.js';
import { range } from '#dist/lists.js';
import { FRAME_SAMPLES, loadMimi, type MimiDecoder, type MimiEncoder } from '#dist/models/mimi/mimi.js';
import type { Backend } from '#dist/tensor/builds.js';
import { selectDevice } from '#dist/tensor/select.js';
import { type Measure, noise } from './measure.js';
import { medianMs } from './timing.js';

type Place = { device: Backend; threads: number };

const CODEBOOKS = 8;
/** Mimi attends over 10 s, and is timed once it has that much behind it. */
const RECORDING_FRAMES = 160;
const STREAMED_FRAMES = 10;

export async function withMimi<T>(
  place: Place,
  use: (streams: { encoder: MimiEncoder; decoder: MimiDecoder }) => T,
): Promise<T> {
  const { arena } = await selectDevice(place);
  const mimi = await loadMimi(arena, await openTensors(hubSource('kyutai/mimi')), CODEBOOKS);
  const [encoder, decoder] = [mimi.createEncoder(), mimi.createDecoder()];
  decoder.push(encoder.push(noise(RECORDING_FRAMES * FRAME_SAMPLES)));
  const result = use({ encoder, decoder });
  arena.close();
  return result;
}

export const codecFrames = (place: Place): Promise<Measure[]> =>
  withMimi(place, ({ encoder, decoder }) => {
    const audio = noise(RECORDING_FRAMES * FRAME_SAMPLES);
    const codes = encoder.push(audio);
    const push = {
      encode: (from: number, to: number) => encoder.push(audio.subarray(from * FRAME_SAMPLES, to * FRAME_SAMPLES)),
      decode: (from: number, to: number) => decoder.push(codes.slice(from, to)),
    };
    return [true, false].flatMap((streamed) =>
      (['encode', 'decode'] as const).map((direction): Measure => {
        const frames = streamed ? STREAMED_FRAMES : RECORDING_FRAMES;
        const [ms] = medianMs(place.device, () =>
          streamed ? range(frames).map((frame) => push[direction](frame, frame + 1)) : push[direction](0, frames),
        );
        const work = `Mimi ${direction}s a frame, ${streamed ? 'streamed' : 'offline'}`;
        return { work, ms: ms / frames, peer: { kind: 'codec', direction, streamed, frames } };
      }),
    );
  });
