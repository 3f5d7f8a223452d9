// Checks of the numbers that callers give.
import { InputError } from './errors.js';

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
