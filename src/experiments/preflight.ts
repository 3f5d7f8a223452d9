import { readAudio } from '../audio/read.js';
import { RunFolder } from '../runs/folder.js';
import { createJudge, type JudgeOptions } from '../scoring/judge.js';
import { readVector } from '../steering/vector.js';
import { loadStimuli } from '../stimuli/load.js';

/** Any rate will do, and most recordings for these models need no resampling to this one. */
const SAMPLE_RATE = 24_000;

/** Throws what a job would throw about these inputs, without the wait for a large model to download and load. */
export async function checkInputs(
  inputs: JudgeOptions & { out: string; vector?: string; recording?: string; stimuli?: string },
): Promise<void> {
  new RunFolder(inputs.out);
  createJudge(inputs);
  await loadStimuli(inputs.stimuli);
  if (inputs.vector !== undefined) await readVector(inputs.vector);
  if (inputs.recording !== undefined) await readAudio(inputs.recording, SAMPLE_RATE);
}
