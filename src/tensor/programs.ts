import type { Arena } from './arena.js';

/** Enough for the variants that one job alternates between; each holds its own working memory. */
const KEPT_PROGRAMS = 4;

/**
 * Graphs have static shapes, so each variant of a computation is a program of its own.
 * Gives a function that compiles a variant at its first use, and keeps the most recently used.
 */
export function programsByVariant<Variant, P>(
  parent: Arena,
  compile: (arena: Arena, variant: Variant) => P,
): (variant: Variant) => P {
  const kept = new Map<string, { arena: Arena; program: P }>();
  return (variant) => {
    const key = JSON.stringify(variant);
    let entry = kept.get(key);
    kept.delete(key);
    if (!entry) {
      const [oldest] = kept;
      if (kept.size >= KEPT_PROGRAMS) {
        oldest[1].arena.close();
        kept.delete(oldest[0]);
      }
      const arena = parent.child();
      entry = { arena, program: compile(arena, variant) };
    }
    kept.set(key, entry);
    return entry.program;
  };
}
