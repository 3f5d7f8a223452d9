// The folder that `speakStimuli` fills. It logs each file that it writes, so that it can resume, and can tell its own
// files from the user's, which it never replaces.
import { appendFileSync, existsSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { InputError, messageOf } from '../errors.js';
import { digestOf, readIfPresent, writeWhole } from '../files.js';

const LOG = '.bargein-written';

export class WrittenFolder {
  /** Each is "FILE BYTES RECIPE", as three digests. */
  readonly #notes: Set<string>;
  /** The same, without the recipes. */
  readonly #contents: Set<string>;

  constructor(readonly path: string) {
    try {
      this.#notes = new Set(readIfPresent(join(path, LOG)).split('\n'));
    } catch (error) {
      throw this.#unwritable(error);
    }
    this.#contents = new Set([...this.#notes].map((note) => note.split(' ', 2).join(' ')));
  }

  #unwritable(error: unknown): InputError {
    return new InputError(`Cannot write to ${this.path}: ${messageOf(error)}. Give a writable folder as --out.`);
  }

  #contentOf(file: string): string | undefined {
    const path = join(this.path, file);
    return existsSync(path) && statSync(path).isFile()
      ? `${digestOf(file)} ${digestOf(readFileSync(path))}`
      : undefined;
  }

  /** Whether the file was written here, and has not been changed since. */
  owns(file: string): boolean {
    return this.#contents.has(this.#contentOf(file) ?? 'none');
  }

  /** Whether it was also made from this recipe. */
  has(file: string, recipe: unknown): boolean {
    return this.#notes.has(`${this.#contentOf(file)} ${digestOf(recipe)}`);
  }

  /** Makes sure that these files can be written, and that none of them is the user's. */
  claim(files: string[]): void {
    const taken = files.find((file) => existsSync(join(this.path, file)) && !this.owns(file));
    if (taken) {
      throw new InputError(
        `${join(this.path, taken)} exists, and this command did not write it as it is now. Move it away, or give another folder as --out.`,
      );
    }
    try {
      for (const folder of new Set(files.map(dirname))) mkdirSync(join(this.path, folder), { recursive: true });
      appendFileSync(join(this.path, LOG), '');
    } catch (error) {
      throw this.#unwritable(error);
    }
  }

  write(file: string, bytes: Uint8Array, recipe: unknown = null): void {
    // The note goes first: without it, a file left by a crash would pass for the user's.
    appendFileSync(join(this.path, LOG), `\n${digestOf(file)} ${digestOf(bytes)} ${digestOf(recipe)}`);
    writeWhole(join(this.path, file), bytes);
  }
}
