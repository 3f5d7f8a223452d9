import { copyFileSync, existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { assetPath, cachePath } from '#dist/files.js';
import { MOSHI_7B, moshiTensors, writeRandomCheckpoint } from '../test/support/random-checkpoint.js';

/** A folder of random weights with Moshi 7B's shapes, 15 GB. It is written once, into the cache. */
export function randomMoshi(): string {
  const folder = cachePath('bench', 'moshi-7b-shapes');
  if (existsSync(folder)) return folder;
  console.error(`Writing 15 GB of random weights to ${folder}`);
  const partial = `${folder}.partial`;
  writeRandomCheckpoint(partial, moshiTensors(MOSHI_7B, 'fused'), { seed: 1 });
  copyFileSync(assetPath('pocket', 'tokenizer.model'), join(partial, 'tokenizer_spm_32k_3.model'));
  renameSync(partial, folder);
  return folder;
}
