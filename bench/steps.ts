// The model's steps. Every call returns its results to the host.
import { Conversation, type DuplexModel } from 'bargein';
import { withBatch } from '#dist/conversation/play.js';
import { range } from '#dist/lists.js';
import { RECORDING_FRAMES } from './codec.js';
import type { MemoryProbe } from './floors.js';
import { type Measure, noise, type PeerJob } from './measure.js';
import { medianMs } from './timing.js';

/** The timed conversations stay within this many frames, 20 s. */
const SHORT_FRAMES = 256;

const shortJob = (conversations: number, codec = false): PeerJob => ({
  kind: 'steps',
  conversations,
  frames: SHORT_FRAMES,
  steps: 1,
  codec,
});

/** A step of one conversation: plain, steered, and with the lens. */
export function oneStep(model: DuplexModel, probe: MemoryProbe): Measure[] {
  const talk = new Conversation(model, { frames: SHORT_FRAMES });
  const [heard, next] = model.encode(noise(2 * model.frameSamples));
  const add = { layer: model.preset.layer, vector: noise(model.width), scale: model.preset.strength };
  const [plainMs, steeredMs, lensMs, readMs] = medianMs(
    model.info.device,
    () => talk.step(heard),
    () => talk.step(heard, { add }),
    () => talk.step(heard, { next, lens: true }),
    probe.read,
  );
  talk.close();
  return [
    { work: 'A step of one conversation', ms: plainMs, peer: shortJob(1), floorMs: readMs * probe.readsPerStep },
    { work: 'The same, steered', ms: steeredMs, plainMs },
    { work: 'The same, with the lens on all layers', ms: lensMs, plainMs },
  ];
}

/** What a live caller waits for: 80 ms of audio is encoded, the model steps, and its answer is decoded. */
export function wholeFrame(model: DuplexModel): Measure {
  const [encoder, decoder] = [model.createEncoder(), model.createDecoder()];
  decoder.push(encoder.push(noise(RECORDING_FRAMES * model.frameSamples)).map((sound) => ({ sound })));
  const frame = noise(model.frameSamples);
  const talk = new Conversation(model, { frames: SHORT_FRAMES });
  const [ms] = medianMs(model.info.device, () => decoder.push([talk.step(encoder.push(frame)[0])]));
  for (const stream of [talk, encoder, decoder]) stream.close();
  return { work: 'A whole frame, with Mimi both ways', ms, peer: shortJob(1, true) };
}

export function batchStep(model: DuplexModel, slots: number): Measure {
  const inputs = model.encode(noise(slots * model.frameSamples)).map((heard) => ({ heard }));
  const [ms] = withBatch(model, { slots, frames: SHORT_FRAMES }, (batch) => {
    for (const slot of range(slots)) batch.start(slot, { seed: slot });
    return medianMs(model.info.device, () => batch.step(inputs));
  });
  return { work: `A step of ${slots} conversations`, ms, peer: shortJob(slots) };
}
