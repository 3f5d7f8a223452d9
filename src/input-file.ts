import { readFile } from 'node:fs/promises';
import { InputError, messageOf } from './errors.js';

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file. Check the path.',
  ENOTDIR: 'there is no such file. Check the path.',
  EISDIR: 'it is a folder. Name a file in it.',
  EACCES: 'permission is denied. Make it readable to this user.',
  ERR_FS_FILE_TOO_LARGE: 'it is over the limit of 2 GiB. Give a smaller file.',
};

/** The bytes of a file that the user named. `kind` is what messages call it, such as "the recording". */
export async function readInputFile(path: string, kind: string): Promise<Buffer> {
  const bytes = await readFile(path).catch((error: NodeJS.ErrnoException) => {
    throw new InputError(`Cannot read ${kind} ${path}: ${CAUSES[error.code ?? ''] ?? messageOf(error)}`);
  });
  if (bytes.length === 0) throw new InputError(`Cannot read ${kind} ${path}: the file is empty. Get a complete copy.`);
  return bytes;
}
