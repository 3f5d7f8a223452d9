// The Zero-Buffer Benchmark (the paper's section 4).
import { stringify } from 'csv-stringify/sync';
import { checkAmount } from '../../checks.js';
import { framesIn } from '../../conversation/clock.js';
import type { DuplexModel } from '../../models/duplex.js';
import { createJudge, type Judge, type JudgeOptions } from '../../scoring/judge.js';
import type { Transcriber } from '../../scoring/transcriber.js';
import type { Steering, SteeringOptions } from '../../steering/steering.js';
import type { Split } from '../../stimuli/stimuli.js';
import { widthOf } from '../groups.js';
import { type BatchJobOptions, type Job, LONGEST_WINDOW_SECONDS, leadInOf, openJob, RESULT_OUTPUTS } from '../job.js';
import { type Results, saveResults } from '../results.js';
import { steeringOf, withTranscriber } from '../tools.js';
import { converse, encodeItems } from './converse.js';
import { chooseItems, type Item, type Timing } from './items.js';
import { type ScoredTrial, score } from './score.js';
import { summarize, type ZbbSummary } from './summary.js';

export interface ZbbOptions extends BatchJobOptions, SteeringOptions, JudgeOptions, Partial<Timing> {
  /** `test`, the default, is for reporting, and `dev` is for choosing settings. */
  split?: Split;
  /** A name for `loadTranscriber`, or one that is loaded. The default is the model's preset. */
  transcriber?: string | Transcriber;
}

interface ZbbSettings extends Timing {
  split: Split;
  limit: number | null;
  batch: number;
}

export interface ZbbResult extends ZbbSummary {
  settings: ZbbSettings & { steering: Steering['settings'] | null; transcriber: string; judge: string };
  /** Where the vector came from. */
  vector?: Steering['origin'];
  items: ScoredTrial[];
}

/** No item's prompt, wait and query take longer. */
const SPEECH_SECONDS = 15;

/** Checks the options against the model and the folder, before any long work. */
export function planZbb(
  model: DuplexModel,
  options: ZbbOptions,
): { job: Job; items: Item[]; settings: ZbbSettings; judge: Judge } {
  const { split = 'test', limit, responseSeconds = model.preset.responseSeconds } = options;
  const leadInSeconds = leadInOf(model, options);
  checkAmount('The response window', responseSeconds, LONGEST_WINDOW_SECONDS);
  const judge = createJudge(options);
  const job = openJob(model, options, [...RESULT_OUTPUTS, 'items.csv', 'audio']);
  const items = chooseItems(split, limit, job.settings.seed);
  const frames = framesIn(model, leadInSeconds + SPEECH_SECONDS + responseSeconds);
  const batch = widthOf(job, 'zbb', { items: items.length, frames, slotsEach: 2 }, options.batch);
  const settings = { split, limit: limit ?? null, leadInSeconds, responseSeconds, batch };
  job.folder.claim('zbb', settings);
  return { job, items, settings, judge };
}

/**
 * Runs the benchmark, and writes `results.json`, `items.csv` and `audio/`. The steered condition needs a vector:
 * the one given, or else the run folder's own. Without one, the other two conditions are run.
 */
export async function zbb(model: DuplexModel, options: ZbbOptions): Promise<Results & { zbb: ZbbResult }> {
  const { job, items, settings, judge } = planZbb(model, options);
  const { folder } = job;
  const steering = await steeringOf(job, options);

  return withTranscriber(model, options, async (transcriber) => {
    const trials = await converse(job, await encodeItems(job, items, settings), settings.batch, steering);
    const scored = await score(job, trials, settings, { transcriber, judge });
    const tools = { steering: steering?.settings ?? null, transcriber: transcriber.name, judge: judge.name };
    const result = {
      settings: { ...settings, ...tools },
      vector: steering?.origin,
      ...summarize(scored),
      items: scored,
    };
    folder.write('items.csv', stringify(scored, { header: true, escape_formulas: true, cast: { boolean: String } }));
    return saveResults(job, { zbb: result });
  });
}
