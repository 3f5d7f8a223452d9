// What each command does, through the public API alone.
import * as bargein from '../index.js';
import { progressBars } from './progress.js';

type ModelFlags = bargein.ModelOptions & { model: string; out: string; json?: boolean; recording?: string };

const printJson = (value: unknown): void => console.log(JSON.stringify(value, null, 2));

async function withModel<Flags extends ModelFlags, T>(
  flags: Flags,
  job: (model: bargein.DuplexModel, options: Flags) => Promise<T>,
): Promise<T> {
  await bargein.checkInputs(flags);
  const { onProgress, stop } = progressBars();
  let model: bargein.DuplexModel | undefined;
  try {
    model = await bargein.loadModel(flags.model, { ...flags, onProgress });
    console.error(`${model.info.name}: ${model.info.precision} on ${model.info.device}`);
    for (const warning of model.warnings) console.error(`Warning: ${warning}`);
    return await job(model, { ...flags, onProgress });
  } finally {
    stop();
    model?.close();
  }
}

export async function run(recording: string, flags: ModelFlags): Promise<void> {
  const result = await withModel({ ...flags, recording }, (model, options) => bargein.run(model, recording, options));
  for (const warning of result.warnings) console.error(`Warning: ${warning}`);
  if (result.triggers.length > 0) console.error(`Steered from frame ${result.triggers.join(', ')}.`);
  if (flags.json) printJson(result);
  else console.log(result.text || '(The model said nothing.)');
  console.error(`Wrote output.wav, conversation.wav and trace.jsonl to ${flags.out}`);
}

export function report(folder: string, flags: { json?: boolean }): void {
  const results = bargein.readResults(folder);
  const path = bargein.writeReport(folder);
  if (flags.json) printJson(results);
  else console.log(bargein.formatResults(results));
  console.error(`\nReport: ${path}`);
}

const { study, fit, zbb, sweep, repeats, doses, falseTriggers } = bargein;
const EXPERIMENTS = { study, fit, zbb, sweep, repeats, doses, falseTriggers };
export type Experiment = keyof typeof EXPERIMENTS;

export async function experiment(name: Experiment, flags: ModelFlags): Promise<void> {
  await withModel<ModelFlags, unknown>(flags, EXPERIMENTS[name]);
  report(flags.out, flags);
}

export async function judge(path: string, flags: bargein.JudgeOptions): Promise<void> {
  const answers = bargein.readAnswers(path);
  const chosen = bargein.createJudge(flags);
  const verdicts = await Promise.all(answers.map(({ query, answer }) => chosen.judge(query, answer)));
  for (const [n, verdict] of verdicts.entries()) console.log(JSON.stringify({ item: answers[n].item, ...verdict }));
}
