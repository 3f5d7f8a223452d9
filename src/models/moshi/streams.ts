// Which tokens each pass reads. Every codebook but a speaker's first runs one frame late.
import { range } from '../../lists.js';
import type { Codes } from '../mimi/mimi.js';
import { MIMI } from '../mimi/weights.js';
import type { MoshiConfig } from './config.js';
import type { Column } from './network.js';

/** A frame of all three streams. */
export interface StreamFrame {
  text: number;
  model: Codes;
  user: Codes;
}

/** The late codebooks come from `before`. */
export const delayed = (now: Codes, before: Codes): Codes => before.with(0, now[0]);

export const columnOf = (text: number, model: Codes, user: Codes): Column => [text, ...model, ...user];

/** Until a stream has a value, both runtimes feed its initial token: all streams in pass 0, the late ones in pass 1. */
export function withInitialTokens(column: Column, position: number, config: MoshiConfig): Column {
  if (position > 1) return column;
  const { codebooks, textVocabulary } = config;
  const isLate = (stream: number): boolean => stream > 0 && (stream - 1) % codebooks > 0;
  const initial = (stream: number): number => (stream === 0 ? textVocabulary : MIMI.codebookSize);
  return range(column.length).map((stream) => (position === 0 || isLate(stream) ? initial(stream) : column[stream]));
}
