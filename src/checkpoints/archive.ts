import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { InputError, messageOf } from '../errors.js';
import { cachePath } from '../files.js';
import { readInputFile } from '../input-file.js';

/** Unpacks the plain files of a .tgz into the cache, once for each content, and gives the folder. */
export async function unpackArchive(path: string): Promise<string> {
  const bytes = await readInputFile(path, 'the archive');
  const folder = cachePath('archives', createHash('sha256').update(bytes).digest('hex'));
  if (existsSync(folder)) return folder;

  const { extract } = await import('tar');
  const partial = `${folder}.${randomUUID()}.partial`;
  mkdirSync(partial, { recursive: true });
  try {
    extract({
      file: path,
      cwd: partial,
      sync: true,
      // Turns a damaged entry, or a name that leads out of the folder, from a warning into an error.
      strict: true,
      preserveOwner: false,
      filter: (_, entry) => 'type' in entry && entry.type === 'File',
    });
    if (readdirSync(partial).length === 0) throw new Error('it holds no files');
    renameSync(partial, folder);
  } catch (error) {
    // Another process may have unpacked it meanwhile.
    if (existsSync(folder)) return folder;
    if ((error as NodeJS.ErrnoException).syscall) throw error;
    throw new InputError(`Cannot unpack ${path} as a .tgz archive (${messageOf(error)}). Download it again.`);
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
  return folder;
}
