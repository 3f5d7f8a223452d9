// Where a model's files come from: a folder or a hub repository, behind one interface.
import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { InputError } from '../errors.js';
import type { OnProgress } from '../progress.js';
import { hubFile, optionalHubFile } from './hub.js';
import { shardNames, TensorFile } from './safetensors.js';

export interface Source {
  /** The folder's absolute path, or the hub id. */
  readonly name: string;
  /** The local path of a file, downloaded if need be. */
  file(name: string): Promise<string>;
  optionalFile(name: string): Promise<string | undefined>;
}

export function hubSource(repo: string, onProgress?: OnProgress): Source {
  return {
    name: repo,
    file: (name) => hubFile(repo, name, { onProgress }),
    optionalFile: (name) => optionalHubFile(repo, name, { onProgress }),
  };
}

function folderSource(folder: string): Source {
  const optionalFile = async (name: string): Promise<string | undefined> =>
    existsSync(resolve(folder, name)) ? resolve(folder, name) : undefined;
  return {
    name: folder,
    optionalFile,
    file: async (name) => {
      const path = await optionalFile(name);
      if (path) return path;
      throw new InputError(`${join(folder, name)} is missing. Give a folder with all of the model's published files.`);
    },
  };
}

/** A folder if there is one of that name, or else a hub id. `choices` are the other names that the caller accepts. */
export function openSource(name: string, choices: string, onProgress?: OnProgress): Source {
  if (existsSync(name)) {
    if (statSync(name).isDirectory()) return folderSource(resolve(name));
    throw new InputError(`${name} is a file. Give the folder that holds the model's files.`);
  }
  if (/^\w[\w.-]*\/\w[\w.-]*$/.test(name)) return hubSource(name, onProgress);
  throw new InputError(
    `There is no folder or model named ${name}. Give a folder, a hub id (owner/name) or ${choices}.`,
  );
}

/** Opens a safetensors file, or the shards that its index lists. */
export async function openTensors(source: Source, name = 'model.safetensors'): Promise<TensorFile> {
  const index = (await source.optionalFile(name)) ? undefined : await source.optionalFile(`${name}.index.json`);
  const path = index ?? (await source.file(name));
  if (path.endsWith('.json')) for (const shard of await shardNames(path)) await source.file(shard);
  return TensorFile.open(path);
}
