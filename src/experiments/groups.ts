// Long jobs run their items in fixed groups, a batch at a time, and a group that has finished is not run again.
import { batchWidth } from '../conversation/play.js';
import { chunksOf, sum } from '../lists.js';
import { tally } from '../progress.js';
import type { Job } from './job.js';

/** The last bits of a result depend on the width, so a part that has begun keeps the one that it began with. */
export function widthOf(job: Job, part: string, size: Parameters<typeof batchWidth>[1], requested?: number): number {
  const frozen = job.folder.settingsOf(part)?.batch as number | undefined;
  return frozen === undefined ? batchWidth(job.model, size, requested) : (requested ?? frozen);
}

export interface GroupedWork<Item, Result> {
  /** Its name in the folder, and for the user. */
  stage: string;
  task: string;
  width: number;
  passesOf(item: Item): number;
  /** All that a group's result depends on, beyond the frozen settings. */
  keyOf(group: Item[]): unknown;
  run(group: Item[], onPass: () => void): Result;
}

/** Each group's result. */
export async function inGroups<Item, Result>(
  job: Job,
  items: Item[],
  work: GroupedWork<Item, Result>,
): Promise<Result[]> {
  const advance = tally(work.task, sum(items.map(work.passesOf)), job.onProgress);
  const results: Result[] = [];
  for (const group of chunksOf(items, work.width)) {
    let left = sum(group.map(work.passesOf));
    const onPass = (): void => {
      left--;
      advance();
    };
    results.push(await job.folder.stage(work.stage, work.keyOf(group), () => work.run(group, onPass)));
    advance(left);
  }
  return results;
}
