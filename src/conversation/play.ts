// Plays recordings to a batch of conversations.
import { checkCount } from '../checks.js';
import { InputError } from '../errors.js';
import {
  type Batch,
  type DuplexModel,
  type InputFrame,
  MOST_SLOTS,
  type Pass,
  type Readout,
  type SlotInput,
} from '../models/duplex.js';

/** What one slot hears, and what is done to it. */
export interface Script {
  /** The whole recording. */
  frames: readonly InputFrame[];
  /** The part to play, [from, to). The slot must have reached `from`. */
  from?: number;
  to?: number;
  intervene?(frame: number): Pick<SlotInput, 'add' | 'force'>;
}

/** Script n goes to slot n. Yields each pass with its slot, so that callers keep only what they need. */
export function* play(batch: Batch, scripts: readonly Script[], readout?: Readout): Generator<[number, Pass]> {
  for (let step = 0; ; step++) {
    const inputs = scripts.map(({ frames, from = 0, to = frames.length, intervene }) => {
      const frame = from + step;
      return frame < to ? { heard: frames[frame], next: frames[frame + 1], ...intervene?.(frame) } : undefined;
    });
    if (!inputs.some(Boolean)) return;
    for (const [slot, pass] of batch.step(inputs, readout).entries()) if (pass) yield [slot, pass];
  }
}

/** Past these widths a step costs as much for each conversation as a narrower one. */
const WIDEST = { cpu: 32, gpu: 100 };
/** Of the free memory. The rest is working memory for the codec, the lens and the transcriber. */
const CACHE_SHARE = 0.7;

/**
 * How many items to run together. By default, the fewest even groups that fit in memory.
 * Each item needs a slot of `frames` frames, and another of `trunkFrames` if it is forked there.
 */
export function batchWidth(
  model: DuplexModel,
  job: { items: number; frames: number; trunkFrames?: number },
  requested?: number,
): number {
  const shareOfMemory = (frames?: number): number => (frames ? 1 / model.slotsThatFit(frames) : 0);
  const fits = Math.max(1, Math.floor(1 / (shareOfMemory(job.frames) + shareOfMemory(job.trunkFrames))));
  if (requested !== undefined) {
    checkCount('The batch size', requested, MOST_SLOTS);
    if (requested <= fits) return requested;
    throw new InputError(
      `A batch of ${requested} does not fit: there is free memory for ${fits}. Lower --batch, or free some.`,
    );
  }
  const widest = Math.min(Math.ceil(CACHE_SHARE * fits), WIDEST[model.info.device === 'cpu' ? 'cpu' : 'gpu']);
  return Math.ceil(job.items / Math.ceil(job.items / widest));
}

/** Runs `use` with a batch that lasts only that long. */
export function withBatch<T>(model: DuplexModel, size: { slots: number; frames: number }, use: (batch: Batch) => T): T {
  const batch = model.createBatch(size);
  try {
    return use(batch);
  } finally {
    batch.close();
  }
}
