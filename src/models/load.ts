import { choosePrecision } from '../checkpoints/precision.js';
import { hubSource, openSource, type Source } from '../checkpoints/source.js';
import { assetPath } from '../files.js';
import { withDevice } from '../tensor/select.js';
import type { DuplexModel, ModelOptions } from './duplex.js';
import { loadMoshi } from './moshi/load.js';

/** The parameters that a step uses, which tell before a long download whether a model will fit. */
const MOSHI_PARAMETERS = 7_687_729_152;

const PUBLISHED = new Map([
  ['moshi', { repo: 'kyutai/moshiko-pytorch-bf16', parameters: MOSHI_PARAMETERS }],
  ['moshika', { repo: 'kyutai/moshika-pytorch-bf16', parameters: MOSHI_PARAMETERS }],
  ['personaplex', { repo: 'nvidia/personaplex-7b-v1', parameters: MOSHI_PARAMETERS }],
]);

/** Loads a preset (`pocket`, `moshi`, `moshika`, `personaplex`), a hub id or a folder. Close it when done. */
export function loadModel(name = 'pocket', options: ModelOptions = {}): Promise<DuplexModel> {
  return withDevice(options, (device) => {
    const published = PUBLISHED.get(name);
    if (published) choosePrecision({ name, ...published }, device, options.precision);
    const choices = `one of pocket, ${[...PUBLISHED.keys()].join(', ')}`;
    const source: Source = published
      ? hubSource(published.repo, options.onProgress)
      : openSource(name === 'pocket' ? assetPath('pocket') : name, choices, options.onProgress);
    return loadMoshi(name, source, device, options);
  });
}
