import { digestOf } from '../files.js';

const PLAIN = /^[a-z0-9]+(?:[-_][a-z0-9]+)*$/;
const WINDOWS_DEVICE = /^(?:con|prn|aux|nul|com\d|lpt\d)$/;
const LONGEST = 64;

/**
 * A name for an id's files that is safe in a path and a URL, and unique even where letter case is ignored.
 * A plain lower-case id is its own stem. Any other gets a digest after `--`, which no plain id holds.
 */
export function fileStemOf(id: string): string {
  if (id.length <= LONGEST && PLAIN.test(id) && !WINDOWS_DEVICE.test(id)) return id;
  const words = id
    .normalize('NFKD')
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['item'];
  return `${words.join('-').slice(0, 40)}--${digestOf(id).slice(0, 16)}`;
}
