// Checks of a caller's arguments that are the same for every family.
import { InputError } from '../errors.js';
import type { Opening, Sampling } from './duplex.js';

export function checkIndex(what: string, value: number, count: number): void {
  if (Number.isInteger(value) && value >= 0 && value < count) return;
  throw new InputError(`${what} ${value} is out of range. Give one from 0 to ${count - 1}.`);
}

export function checkCount(what: string, value: number, most = Infinity): void {
  if (Number.isInteger(value) && value >= 1 && value <= most) return;
  throw new InputError(
    `${what} is ${value}. Give a whole number ${most < Infinity ? `from 1 to ${most}` : 'of 1 or more'}.`,
  );
}

export function checkAmount(what: string, value: number, most: number): void {
  if (!(value >= 0 && value <= most)) throw new InputError(`${what} is ${value}. Give a number from 0 to ${most}.`);
}

/** The defaults, changed by what the caller set. */
export function resolveSampling(defaults: Sampling, opening: Opening): Sampling {
  const temperature = (stream: 'text' | 'audio'): number => {
    const value = opening[`${stream}Temperature`] ?? defaults[`${stream}Temperature`];
    checkAmount(`The ${stream} temperature`, value, 100);
    return opening.greedy ? 0 : value;
  };
  const topK = (stream: 'text' | 'audio'): number => {
    const value = opening[`${stream}TopK`] ?? defaults[`${stream}TopK`];
    checkCount(`The ${stream} top-k`, value);
    return value;
  };
  return {
    textTemperature: temperature('text'),
    textTopK: topK('text'),
    audioTemperature: temperature('audio'),
    audioTopK: topK('audio'),
  };
}
