// Takes the items through their branches a group at a time, from audio to scores, so that only scores pile up.
import { chunksOf, sum } from '../../lists.js';
import type { Pass } from '../../models/duplex.js';
import type { Bench } from './bench.js';
import { type Branch, type EncodedItem, encodeItem, Tree } from './converse.js';
import type { Condition } from './items.js';

/** One item in one condition. */
export interface Trial {
  item: EncodedItem;
  condition: Condition;
  /** What the model said, from the timeline's `clip` to its end. */
  said: Pick<Pass, 'text' | 'sound'>[];
}

/** Gives a row for each trial, and tells `onShare` what share of them is done. */
export type Scorer<Row> = (trials: Trial[], onShare: (share: number) => void) => Promise<Row[]>;

/** The rows of each branch, in the order of the items. */
export async function runTrials<Row>(
  { job, items, settings }: Bench,
  {
    task,
    branches,
    score,
    seed = job.settings.seed,
  }: { task: string; branches: Branch[]; score: Scorer<Row>; seed?: number },
): Promise<Row[][]> {
  const { model, folder, onProgress } = job;
  const plan = {
    slots: settings.batch,
    opening: { ...job.settings, seed },
    keep: ({ text, sound }: Pass): Trial['said'][number] => ({ text, sound }),
  };
  const rows = branches.map((): Row[] => []);
  // Each item is encoded, and then played and scored in each branch.
  const total = items.length * (1 + 2 * branches.length);
  let done = 0;

  for (const chunk of chunksOf(items, plan.slots)) {
    const onShare = (share: number): void => onProgress?.(task, done + share * chunk.length, total);
    const group: EncodedItem[] = [];
    for (const item of chunk) {
      onShare(group.length / chunk.length);
      group.push(await encodeItem(model, item, settings));
    }
    done += chunk.length;

    const tree = new Tree(model, group, plan);
    const mostPasses = sum(group.map(({ timeline }) => timeline.end));
    try {
      for (const [n, branch] of branches.entries()) {
        const inputs = group.map((item) => [item.query.id, item.timeline, item.onsetFrame, item[branch.hears]]);
        let passes = 0;
        const said = await folder.stage('conversations', [plan.slots, seed, branch.key, inputs], () =>
          tree.play(branch, () => onShare(++passes / mostPasses)),
        );
        done += chunk.length;
        const trials = group.map((item, slot) => ({ item, condition: branch.condition, said: said[slot] }));
        rows[n].push(...(await score(trials, onShare)));
        done += chunk.length;
      }
    } finally {
      tree.close();
    }
  }
  onProgress?.(task, total, total);
  return rows;
}
