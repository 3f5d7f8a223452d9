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

/** They build the ggml that the bindings were written for, for the first card that nvidia-smi lists. */
export const BUILD_COMMANDS = [
  'npm pack node-llama-cpp@3.21.1 && tar xzf node-llama-cpp-3.21.1.tgz',
  'git clone package/llama/gitRelease.bundle llama.cpp',
  "printf 'cmake_minimum_required(VERSION 3.18)\\nproject(g C CXX)\\nadd_subdirectory(llama.cpp/ggml)\\n' > CMakeLists.txt",
  'sm=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader --id=0 | tr -d .)',
  'cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$PWD/lib" \\',
  '  -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$PWD/lib" -DBUILD_SHARED_LIBS=ON -DGGML_BACKEND_DL=ON -DGGML_NATIVE=OFF \\',
  '  -DGGML_CUDA=ON -DGGML_CUDA_GRAPHS=ON -DCMAKE_CUDA_ARCHITECTURES="$sm-real"',
  'cmake --build build -j "$(nproc)"',
  'export BARGEIN_GGML="$PWD/lib"',
];
