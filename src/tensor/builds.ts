// Finds ggml's shared libraries: the prebuilt ones from npm, or the user's own build.
import { existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { InputError } from '../errors.js';

export const BACKENDS = ['cuda', 'metal', 'vulkan', 'cpu'] as const;
export type Backend = (typeof BACKENDS)[number];

function buildFolders(): string[] {
  const own = process.env.BARGEIN_GGML;
  if (own) {
    if (!existsSync(own)) throw new InputError(`BARGEIN_GGML names ${own}, which does not exist. Correct or unset it.`);
    return [resolve(own)];
  }
  const system = { darwin: 'mac', win32: 'win' }[process.platform as string] ?? process.platform;
  return ['', '-metal', '-vulkan', '-cuda'].flatMap((suffix) => {
    const name = `${system}-${process.arch}${suffix}`;
    try {
      return [join(dirname(createRequire(import.meta.url).resolve(`@node-llama-cpp/${name}`)), '..', 'bins', name)];
    } catch {
      return []; // The packages are optional: each platform installs only its own.
    }
  });
}

/** The libraries whose name, without `lib` and the extension, matches. All come from the first build that has any. */
export function findLibraries(name: string): string[] {
  const pattern = new RegExp(`^(lib)?${name}\\.(so|dylib|dll)$`);
  for (const folder of buildFolders()) {
    const files = readdirSync(folder).filter((file) => pattern.test(file));
    if (files.length > 0) return files.map((file) => join(folder, file));
  }
  return [];
}
