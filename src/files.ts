import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A file or folder that ships with the package. */
export const assetPath = (...parts: string[]): string =>
  join(fileURLToPath(new URL('../assets', import.meta.url)), ...parts);

/** A place in the cache of things that can be made again: quantised weights, encoded audio, back-end trials. */
export const cachePath = (...parts: string[]): string =>
  join(process.env.BARGEIN_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'bargein'), ...parts);

/** Writes a file, and any folders above it, so that a reader or a crash sees all of it or none of it. */
export function writeWhole(path: string, data: string | NodeJS.ArrayBufferView): void {
  mkdirSync(dirname(path), { recursive: true });
  const partial = `${path}.${randomUUID()}.partial`;
  try {
    writeFileSync(partial, data);
    renameSync(partial, path);
  } finally {
    rmSync(partial, { force: true });
  }
}
