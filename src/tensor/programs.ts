import { Recent } from '../recent.js';
import type { Arena } from './arena.js';

/** Enough for the variants that one job alternates between; each holds its own working memory. */
const KEPT_PROGRAMS = 6;

/**
 * Graphs have static shapes, so each variant of a computation is a program of its own.
 * Gives a function that compiles a variant at its first use, and keeps the most recently used.
 */
export function programsByVariant<Variant, P>(
  parent: Arena,
  compile: (arena: Arena, variant: Variant) => P,
): (variant: Variant) => P {
  const kept = new Recent<{ program: P; close(): void }>(KEPT_PROGRAMS);
  return (variant) =>
    kept.get(JSON.stringify(variant), () => {
      const arena = parent.child();
      return { program: compile(arena, variant), close: () => arena.close() };
    }).program;
}
