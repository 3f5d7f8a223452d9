// The interruptions that are analysed, timed as ZBB's are and encoded only as far as they are played.
import { samplesIn } from '../../conversation/clock.js';
import { tally } from '../../progress.js';
import type { Stimulus } from '../../stimuli/stimuli.js';
import type { Job } from '../job.js';
import { type EncodedItem, encodeItem } from '../zbb/converse.js';
import type { Item, Timing } from '../zbb/items.js';

/**
 * The turn-by-turn queries as interruptions (appendix A.2). Two in a row follow one prompt, which stands as their
 * subject: it is encoded once for both, and they are one cluster.
 */
export const turnItems = (turns: readonly Stimulus[], prompts: readonly Stimulus[]): Item[] =>
  turns.map((turn, n) => {
    const prompt = prompts[Math.floor(n / 2) % prompts.length];
    return { prompt, query: { ...turn, subject: prompt.id, split: 'dev', synonyms: [], true: true, fact: '' } };
  });

/**
 * Encodes each item through `frames` frames of its query, and one more for perception affinity. `benchmarked` is the
 * timing with which the benchmark plays these items, if it does: its longer recordings are in the cache, or will be.
 */
export async function encodeOnsets(
  { model, onProgress }: Job,
  items: readonly Item[],
  { leadInSeconds, frames, benchmarked }: { leadInSeconds: number; frames: number; benchmarked?: Timing },
): Promise<EncodedItem[]> {
  const samples = (frames + 1) * model.frameSamples;
  const isCached =
    benchmarked?.leadInSeconds === leadInSeconds && samplesIn(model, benchmarked.responseSeconds) >= samples;
  const shortened = { leadInSeconds, responseSeconds: samples / model.sampleRate };

  const advance = tally('Encoding interruptions', items.length, onProgress);
  const encoded: EncodedItem[] = [];
  for (const item of items) {
    const whole = await (isCached
      ? encodeItem(model, item, benchmarked)
      : encodeItem(model, item, shortened, frames + 1));
    const end = whole.timeline.query + frames + 1;
    encoded.push({ ...whole, alone: whole.alone.slice(0, end), prompted: whole.prompted.slice(0, end) });
    advance();
  }
  return encoded;
}
