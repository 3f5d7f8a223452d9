// A run folder. `run.json` freezes the settings of each part of a job, and `stages/` keeps finished work, so the
// same command resumes and another command cannot overwrite it.
import { accessSync, constants, existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { InputError, messageOf } from '../errors.js';
import { digestOf, writeWhole } from '../files.js';

export const FORMAT_VERSION = 1;

type Settings = Record<string, unknown>;
type Manifest = { format: 'bargein-run'; version: number; parts: Record<string, Settings | undefined> };

/** What a job may write. In a folder without our `run.json`, these are someone else's. */
const OUTPUTS = [
  ...['results.json', 'items.csv', 'report.html', 'vector.gguf', 'audio', 'stages'],
  ...['output.wav', 'conversation.wav', 'trace.jsonl'],
];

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
  private readonly manifest: Manifest = { format: 'bargein-run', version: FORMAT_VERSION, parts: {} };

  /** Checks the folder. Nothing is written until there is something to keep. */
  constructor(readonly root: string) {
    if (!root) throw new InputError('No output folder was given. Name one with --out.');
    checkWritable(root);
    if (existsSync(this.path('run.json'))) {
      this.manifest = readVersioned(this.path('run.json'), this.manifest.format);
      return;
    }
    const taken = OUTPUTS.find((name) => existsSync(this.path(name)));
    if (taken) throw new InputError(`${this.path(taken)} exists, and bargein did not write it. Choose another --out.`);
  }

  path(...parts: string[]): string {
    return join(this.root, ...parts);
  }

  /** A part's settings, if it has been started here. */
  settingsOf(part: string): Settings | undefined {
    return this.manifest.parts[part];
  }

  /** Freezes a part's settings, or refuses if they were frozen otherwise. */
  claim(part: string, settings: object): void {
    const wanted: Settings = JSON.parse(JSON.stringify(settings));
    const frozen = this.settingsOf(part) ?? wanted;
    const show = (value: unknown): string => JSON.stringify(value ?? undefined) ?? 'not set';
    const differing = Object.keys({ ...frozen, ...wanted }).find((key) => show(frozen[key]) !== show(wanted[key]));
    if (differing) {
      throw new InputError(
        `${this.root} holds another run: its ${differing} is ${show(frozen[differing])}, and this one's is ` +
          `${show(wanted[differing])}. Choose another --out, or give the same settings to resume.`,
      );
    }
    this.manifest.parts[part] = wanted;
  }

  write(name: string, data: string | Uint8Array): void {
    const manifest = toJson(this.manifest);
    const path = this.path('run.json');
    if (!existsSync(path) || readFileSync(path, 'utf8') !== manifest) writeWhole(path, manifest);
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
