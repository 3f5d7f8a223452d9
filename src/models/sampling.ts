import { checkAmount, checkCount } from '../checks.js';
import type { Opening, Sampling } from './duplex.js';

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
