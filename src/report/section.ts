// What the terminal and the page both show. The terminal leaves out figures and `details`.
import type { Figure } from './figures/figure.js';

/** Header first. */
export type Table = string[][];

/** A string is a paragraph. */
export type Block = string | { note: string } | { table: Table } | { figure: Figure } | { heading: string };

export type Blocks = (Block | undefined | false)[];

export interface Section {
  id: string;
  title: string;
  /** What it shows, in plain words. */
  findings: string[];
  /** Reasons not to take it at face value. */
  warnings?: string[];
  blocks: Blocks;
  details?: Blocks;
}

export const present = <T>(values: (T | undefined | false)[]): T[] =>
  values.filter((value): value is T => value !== undefined && value !== false);

export const notes = (texts: string[]): Block[] => texts.map((note) => ({ note }));
