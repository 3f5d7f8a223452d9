import { digestOf } from './files.js';

/** A number strictly between 0 and 1 that depends on the key alone. */
export const uniformOf = (...key: (string | number)[]): number =>
  (Number.parseInt(digestOf(key).slice(0, 12), 16) + 0.5) / 2 ** 48;
