import type { DuplexModel } from '../models/duplex.js';
import { type FitOptions, fit } from './fit.js';
import { type ResultsWith, readResults } from './results.js';
import { withTranscriber } from './tools.js';
import { type DosesOptions, doses, planDoses } from './zbb/doses.js';
import { type FalseTriggersOptions, falseTriggers, planFalseTriggers } from './zbb/false-triggers.js';
import { planRepeats, type RepeatsOptions, repeats } from './zbb/repeats.js';
import { planSweep, type SweepOptions, sweep } from './zbb/sweep.js';
import { planZbb, type ZbbOptions, zbb } from './zbb/zbb.js';

type PartOptions = FitOptions & ZbbOptions & RepeatsOptions & DosesOptions & FalseTriggersOptions & SweepOptions;

export interface StudyOptions extends Omit<PartOptions, 'vector' | 'allowOtherCheckpoint'> {
  /** Adds the costly parts: the controls, repeats, doses, false triggers and the sweep. */
  full?: boolean;
}

/** The sweep is last, so that its choice cannot change what the other parts measure. */
const COSTLY_PARTS = [
  [planRepeats, repeats],
  [planDoses, doses],
  [planFalseTriggers, falseTriggers],
  [planSweep, sweep],
] as const;

/** The whole paper for one checkpoint: fits the perception vector, and runs the benchmark and the analyses with it. */
export async function study(model: DuplexModel, options: StudyOptions): Promise<ResultsWith<'fit' | 'zbb'>> {
  const parts = [[planZbb, zbb] as const, ...(options.full ? COSTLY_PARTS : [])];
  // Whatever would stop a later part should do so before the fit.
  for (const [plan] of parts) await plan(model, options);
  return withTranscriber(model, options, async (transcriber) => {
    await fit(model, options);
    for (const [, run] of parts) await run(model, { controls: options.full, ...options, transcriber });
    return readResults(options.out) as ResultsWith<'fit' | 'zbb'>;
  });
}
