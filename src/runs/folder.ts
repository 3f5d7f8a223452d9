// A run folder. `run.json` freezes the settings of each part of a job, and `stages/` keeps finished work, so the
// same command resumes and another command cannot overwrite it.
import { accessSync, constants, existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { InputError, messageOf } from '../errors.js';
import { digestOf, writeWhole } from '../files.js';

export const FORMAT_VERSION = 1;

type Settings = Record<string, unknown>;

interface Manifest {
  format: 'bargein-run';
  version: number;
  parts: Record<string, Settings>;
  /** The files and folders that are ours to replace. */
  outputs: string[];
}

export const toJson = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** One of our JSON files, if it is of a version that this release reads. */
export function readVersioned<T>(path: string, format: string): T {
  let stored: { format?: string; version?: number } | undefined;
  try {
    stored = JSON.parse(readFileSync(path, 'utf8'));
  } catch (error) {
    throw new InputError(`Cannot read ${path}: ${messageOf(error)}. Give a folder that bargein wrote, or a new one.`);
  }
  if (stored?.format !== format) throw new InputError(`${path} is not bargein's. Choose another folder.`);
  if (stored.version === FORMAT_VERSION) return stored as T;
  throw new InputError(
    `${path} has format version ${stored.version}, and this bargein reads ${FORMAT_VERSION}. Upgrade it.`,
  );
}

/** Finds out now, and not after the first hour's work, whether the folder can be made and written to. */
function checkWritable(folder: string): void {
  let nearest = resolve(folder);
  while (!existsSync(nearest) && nearest !== dirname(nearest)) nearest = dirname(nearest);
  try {
    accessSync(`${nearest}/`, constants.W_OK);
  } catch {
    throw new InputError(
      `Cannot write to ${folder}: ${nearest} is not a folder that you may write to. Choose another --out.`,
    );
  }
}

export class RunFolder {
  private readonly manifest: Manifest = { format: 'bargein-run', version: FORMAT_VERSION, parts: {}, outputs: [] };

  /** Checks the folder. Nothing is written until there is something to keep. */
  constructor(readonly root: string) {
    if (!root) throw new InputError('No output folder was given. Name one with --out.');
    checkWritable(root);
    this.readManifest();
  }

  path(...parts: string[]): string {
    return join(this.root, ...parts);
  }

  /** Takes the names that a job will write, or refuses if one of them is someone else's. */
  reserve(outputs: readonly string[]): void {
    for (const name of outputs.filter((output) => !this.manifest.outputs.includes(output))) {
      if (existsSync(this.path(name))) {
        throw new InputError(`${this.path(name)} exists, and bargein did not write it. Choose another --out.`);
      }
      this.manifest.outputs.push(name);
    }
  }

  /** A part's settings, if it has been started here. */
  settingsOf(part: string): Settings | undefined {
    return this.manifest.parts[part];
  }

  /** Freezes a part's settings, or refuses if they were frozen otherwise. */
  claim(part: string, settings: object): void {
    const wanted: Settings = JSON.parse(JSON.stringify(settings));
    this.checkSame(this.settingsOf(part) ?? wanted, wanted);
    this.manifest.parts[part] = wanted;
  }

  private checkSame(frozen: Settings, wanted: Settings): void {
    const show = (value: unknown): string => JSON.stringify(value ?? undefined) ?? 'not set';
    const differing = Object.keys({ ...frozen, ...wanted }).find((key) => show(frozen[key]) !== show(wanted[key]));
    if (differing) {
      throw new InputError(
        `${this.root} holds another run: its ${differing} is ${show(frozen[differing])}, and this one's is ` +
          `${show(wanted[differing])}. Choose another --out, or give the same settings to resume.`,
      );
    }
  }

  /** Takes in `run.json`, which another process may have written since it was last read. Gives it as it was. */
  private readManifest(): Manifest | undefined {
    if (!existsSync(this.path('run.json'))) return undefined;
    const stored = readVersioned<Manifest>(this.path('run.json'), this.manifest.format);
    for (const [part, frozen] of Object.entries(stored.parts)) this.checkSame(frozen, this.settingsOf(part) ?? frozen);
    this.manifest.parts = { ...stored.parts, ...this.manifest.parts };
    this.manifest.outputs = [...new Set([...stored.outputs, ...this.manifest.outputs])];
    return stored;
  }

  write(name: string, data: string | Uint8Array): void {
    if (toJson(this.readManifest()) !== toJson(this.manifest)) writeWhole(this.path('run.json'), toJson(this.manifest));
    writeWhole(this.path(name), data);
  }

  /**
   * The stored result of a piece of work, or else what `compute` gives, which is then stored unless `keep` objects.
   * `key` must hold all that the work depends on beyond the frozen settings.
   */
  async stage<T>(
    name: string,
    key: unknown,
    compute: () => T | Promise<T>,
    { redo = false, keep }: { redo?: boolean; keep?(result: T): boolean } = {},
  ): Promise<T> {
    const file = join('stages', name, `${digestOf(key)}.json`);
    try {
      if (!redo) return JSON.parse(readFileSync(this.path(file), 'utf8'));
    } catch {
      // Not done yet, or lost in a power cut.
    }
    const result = await compute();
    if (keep?.(result) ?? true) this.write(file, JSON.stringify(result));
    return result;
  }
}
