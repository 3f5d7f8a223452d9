import type { DuplexModel } from '../models/duplex.js';
import { type FitOptions, type FitResult, fit } from './fit.js';
import type { Results } from './results.js';
import { withTranscriber } from './tools.js';
import { planZbb, type ZbbOptions, type ZbbResult, zbb } from './zbb/zbb.js';

export interface StudyOptions extends FitOptions, Omit<ZbbOptions, 'vector' | 'allowOtherCheckpoint'> {}

/** The paper's main experiment: fits the perception vector, then runs the benchmark with it. */
export async function study(
  model: DuplexModel,
  options: StudyOptions,
): Promise<Results & { fit: FitResult; zbb: ZbbResult }> {
  // Whatever would stop the benchmark should do so before the fit.
  await planZbb(model, options);
  return withTranscriber(model, options, async (transcriber) => {
    const fitted = await fit(model, options);
    return { ...(await zbb(model, { ...options, transcriber })), fit: fitted.fit };
  });
}
