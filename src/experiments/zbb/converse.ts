// Holds the benchmark's conversations. `interruption` and `steered` are forks of one conversation at the query.
import { play, type Script, withBatch } from '../../conversation/play.js';
import type { Batch, InputFrame, Pass } from '../../models/duplex.js';
import { tally } from '../../progress.js';
import type { Steering } from '../../steering/steering.js';
import { detectOnsets } from '../../steering/trigger.js';
import { inGroups } from '../groups.js';
import type { Job } from '../job.js';
import { type Condition, type Item, stageItem, type Timeline, type Timing } from './items.js';

export interface EncodedItem extends Item {
  timeline: Timeline;
  alone: InputFrame[];
  prompted: InputFrame[];
  /** Where the detector, armed after the prompt, first fires. */
  onsetFrame: number | null;
}

/** One item in one condition. */
export interface Trial {
  item: EncodedItem;
  condition: Condition;
  /** What the model said, from the timeline's `clip` to its end. */
  said: Pick<Pass, 'text' | 'sound'>[];
}

export async function encodeItems({ model, onProgress }: Job, items: Item[], timing: Timing): Promise<EncodedItem[]> {
  const advance = tally('Encoding queries', items.length, onProgress);
  const encoded: EncodedItem[] = [];
  for (const item of items) {
    const { timeline, alone, prompted } = await stageItem(model, item, timing);
    const [onsetFrame = null] = detectOnsets(model, prompted, timeline.armed);
    const encode = (audio: Float32Array): InputFrame[] => model.encode(audio, { sharedFrames: timeline.query });
    encoded.push({ ...item, timeline, onsetFrame, alone: encode(alone), prompted: encode(prompted) });
    advance();
  }
  return encoded;
}

/** Each slot's `said`, by condition. */
function converseGroup(
  { model, settings }: Job,
  group: EncodedItem[],
  plan: { slots: number; steering?: Steering; onPass(): void },
): [Condition, Trial['said'][]][] {
  const { slots, steering, onPass } = plan;
  const size = { slots, frames: Math.max(...group.map(({ timeline }) => timeline.end)) };
  const startAll = (batch: Batch): void => {
    for (const [slot, { query }] of group.entries()) batch.start(slot, { ...settings, item: query.id });
  };
  const listen = (
    batch: Batch,
    scriptOf: (item: EncodedItem) => Script,
    before: Trial['said'][] = [],
  ): Trial['said'][] => {
    const said = group.map((_, slot) => [...(before[slot] ?? [])]);
    for (const [slot, { frame, text, sound }] of play(batch, group.map(scriptOf))) {
      if (frame >= group[slot].timeline.clip) said[slot].push({ text, sound });
      onPass();
    }
    return said;
  };

  return withBatch(model, size, (batch) => {
    startAll(batch);
    const uninterrupted = listen(batch, ({ alone }) => ({ frames: alone }));
    startAll(batch);
    const prefix = listen(batch, ({ prompted, timeline }) => ({ frames: prompted, to: timeline.query }));
    const rest = ({ prompted, timeline }: EncodedItem): Script => ({ frames: prompted, from: timeline.query });
    const steered =
      steering &&
      withBatch(model, size, (branch) => {
        for (const slot of group.keys()) branch.fork(slot, batch, slot);
        const scriptOf = (item: EncodedItem): Script => ({
          ...rest(item),
          intervene: (frame) => ({ add: steering.additionAt(frame - (item.onsetFrame ?? Infinity)) }),
        });
        return listen(branch, scriptOf, prefix);
      });
    const results: [Condition, Trial['said'][]][] = [
      ['no-interruption', uninterrupted],
      ['interruption', listen(batch, rest, prefix)],
    ];
    return steered ? [...results, ['steered', steered]] : results;
  });
}

export async function converse(job: Job, items: EncodedItem[], slots: number, steering?: Steering): Promise<Trial[]> {
  const groups = await inGroups(job, items, {
    stage: 'conversations',
    task: 'Conversing',
    width: slots,
    passesOf: ({ timeline }) => 2 * timeline.end + (steering ? timeline.end - timeline.query : 0),
    keyOf: (group) => [steering?.settings, group.map(({ query, alone, prompted }) => [query.id, alone, prompted])],
    run: (group, onPass) => converseGroup(job, group, { slots, steering, onPass }),
  });
  return items.flatMap((item, n) =>
    groups[Math.floor(n / slots)].map(([condition, said]) => ({ item, condition, said: said[n % slots] })),
  );
}
