// What is timed, on the code that the commands run. Every call returns its results to the host.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Conversation, createSteering, type DuplexModel, type PerceptionVector } from 'bargein';
import { hubSource, openTensors } from '#dist/checkpoints/source.js';
import { withBatch } from '#dist/conversation/play.js';
import { converse, encodeItems } from '#dist/experiments/zbb/converse.js';
import { CONDITIONS } from '#dist/experiments/zbb/items.js';
import { planZbb } from '#dist/experiments/zbb/zbb.js';
import { range } from '#dist/lists.js';
import { loadMimi } from '#dist/models/mimi/mimi.js';
import { selectDevice } from '#dist/tensor/select.js';
import { medianMs } from './timing.js';

export interface Measure {
  work: string;
  ms: number;
  /** The same work for the peer: that many conversations of up to `frames` frames, stepped `steps` times. */
  peer?: { conversations: number; frames: number; steps: number; codec: boolean };
  /** For an option that adds to a step: the step without it. */
  plainMs?: number;
}

/** The timed conversations stay within this many frames, 20 s. */
const SHORT_FRAMES = 256;
/** Mimi attends over 10 s, and is timed once it has that much behind it. */
const CODEC_HISTORY_FRAMES = 128;

const noise = (length: number): Float32Array => Float32Array.from({ length }, () => 0.1 * (Math.random() - 0.5));
const shortJob = (conversations: number, codec = false): Measure['peer'] => ({
  conversations,
  frames: SHORT_FRAMES,
  steps: 1,
  codec,
});

/** A step of one conversation: plain, steered, and with the lens. */
export function oneStep(model: DuplexModel): Measure[] {
  const talk = new Conversation(model, { frames: SHORT_FRAMES });
  const [heard, next] = model.encode(noise(2 * model.frameSamples));
  const add = { layer: model.preset.layer, vector: noise(model.width), scale: model.preset.strength };
  const [plainMs, steeredMs, lensMs] = medianMs(
    model,
    () => talk.step(heard),
    () => talk.step(heard, { add }),
    () => talk.step(heard, { next, lens: true }),
  );
  talk.close();
  return [
    { work: 'A step of one conversation', ms: plainMs, peer: shortJob(1) },
    { work: 'The same, steered', ms: steeredMs, plainMs },
    { work: 'The same, with the lens on all layers', ms: lensMs, plainMs },
  ];
}

/** What a live caller waits for: 80 ms of audio is encoded, the model steps, and its answer is decoded. */
export async function wholeFrame(model: DuplexModel): Promise<Measure> {
  const history = noise(CODEC_HISTORY_FRAMES * model.frameSamples);
  const frame = noise(model.frameSamples);
  const { arena } = await selectDevice({ device: model.info.device, threads: model.threads });
  const mimi = await loadMimi(arena, await openTensors(hubSource('kyutai/mimi')), model.encode(frame)[0].length);
  const [encoder, decoder] = [mimi.createEncoder(), mimi.createDecoder()];
  decoder.push(encoder.push(history));

  const talk = new Conversation(model, { frames: SHORT_FRAMES });
  const [ms] = medianMs(model, () => {
    const { sound } = talk.step(encoder.push(frame)[0]);
    return sound && decoder.push([sound]);
  });
  talk.close();
  arena.close();
  return { work: 'A whole frame, with Mimi both ways', ms, peer: shortJob(1, true) };
}

export function batchStep(model: DuplexModel, slots: number): Measure {
  const inputs = model.encode(noise(slots * model.frameSamples)).map((heard) => ({ heard }));
  const [ms] = withBatch(model, { slots, frames: SHORT_FRAMES }, (batch) => {
    for (const slot of range(slots)) batch.start(slot, { seed: slot });
    return medianMs(model, () => batch.step(inputs));
  });
  return { work: `A step of ${slots} conversations`, ms, peer: shortJob(slots) };
}

/** The benchmark's three conditions, run once, from encoded audio to tokens. Compiling and forking are included. */
export async function zbbSteps(model: DuplexModel, options: { limit?: number; batch?: number }): Promise<Measure> {
  const out = mkdtempSync(join(tmpdir(), 'bargein-bench-'));
  try {
    const { job, items, settings } = planZbb(model, { ...options, out });
    const directions = range(model.layerCount).map(() => noise(model.width));
    // It was never fitted, and steering does not read how.
    const fit = {} as PerceptionVector['fit'];
    const steering = await createSteering(model, {
      vector: { directions, model: model.info, schedule: model.preset, fit },
    });
    const encoded = await encodeItems(job, items, settings);

    const startedAt = performance.now();
    await converse(job, encoded, settings.batch, steering);
    const ms = performance.now() - startedAt;
    const frames = Math.max(...encoded.map(({ timeline }) => timeline.end));
    return {
      work: `A ZBB's steps: ${items.length} items of up to ${frames} frames, ${settings.batch} at a time`,
      ms,
      peer: { conversations: CONDITIONS.length * items.length, frames, steps: frames, codec: false },
    };
  } finally {
    rmSync(out, { recursive: true, force: true });
  }
}
