// results.json: what a run folder's finished jobs found, with every setting that they used.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ModelInfo } from '../models/duplex.js';
import { FORMAT_VERSION, readVersioned, toJson } from '../runs/folder.js';
import type { FitResult } from './fit.js';
import type { Job } from './job.js';
import type { ZbbResult } from './zbb/zbb.js';

export interface Results {
  format: 'bargein-results';
  version: number;
  model: ModelInfo;
  settings: Job['settings'] & { threads: number };
  fit?: FitResult;
  zbb?: ZbbResult;
}

export const readResults = (folder: string): Results => readVersioned(join(folder, 'results.json'), 'bargein-results');

/** Adds a job's results to those that the folder has. */
export function saveResults({ model, folder, ...job }: Job, part: Pick<Results, 'fit' | 'zbb'>): Results {
  const { fit, zbb } = { ...(existsSync(folder.path('results.json')) ? readResults(folder.root) : {}), ...part };
  const settings = { ...job.settings, threads: model.threads };
  const results: Results = {
    format: 'bargein-results',
    version: FORMAT_VERSION,
    model: model.info,
    settings,
    fit,
    zbb,
  };
  folder.write('results.json', toJson(results));
  return readResults(folder.root);
}
