import { readAudio } from '../audio/read.js';
import { RunFolder } from '../runs/folder.js';
import { createJudge, type JudgeOptions } from '../scoring/judge.js';
import { readVector } from '../steering/vector.js';
import { loadStimuli } from '../stimuli/load.js';
import type { Stimuli } from '../stimuli/stimuli.js';
import type { DataOptions } from './fdb/data.js';
import { checkFdbData } from './fdb/fdb.js';

/** Any rate will do, and most recordings for these models need no resampling to this one. */
const SAMPLE_RATE = 24_000;

interface Inputs extends JudgeOptions, DataOptions {
  out: string;
  vector?: string;
  recording?: string;
  stimuli?: string | Stimuli;
  /** A Full-Duplex-Bench folder. */
  fdb?: string;
}

/** Throws what a job would throw about these inputs, without the wait for a large model to download and load. */
export async function checkInputs(inputs: Inputs): Promise<void> {
  new RunFolder(inputs.out);
  createJudge(inputs);
  await loadStimuli(inputs.stimuli);
  if (inputs.vector !== undefined) await readVector(inputs.vector);
  if (inputs.recording !== undefined) await readAudio(inputs.recording, SAMPLE_RATE);
  if (inputs.fdb !== undefined) await checkFdbData(inputs.fdb, inputs);
}
