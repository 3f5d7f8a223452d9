// A prompt forces every stream, so it needs no sampling and runs many positions at a time. It runs once for a model,
// and each conversation starts from a copy.
import { chunksOf } from '../../lists.js';
import { AttentionCache } from '../../nn/cache.js';
import type { OnProgress } from '../../progress.js';
import type { Arena } from '../../tensor/arena.js';
import { input } from '../../tensor/operations.js';
import type { Tensor } from '../../tensor/tensor.js';
import type { LanguageModel } from './batch.js';
import type { MoshiConfig } from './config.js';
import { type Column, embed, temporal } from './network.js';
import { columnOf, delayed, type StreamFrame, withInitialTokens } from './streams.js';

export interface Prompt {
  /** The temporal transformer's first inputs, already embedded. */
  embeddings: Float32Array[];
  /** The frame before `frames`, whose late codebooks they begin with. */
  before?: StreamFrame;
  /** The last two are alike. */
  frames: StreamFrame[];
}

/** A one-slot cache that has read all of a prompt but its last frame. */
export interface Prefilled {
  cache: AttentionCache;
  last: StreamFrame;
}

/** What the passes after the embeddings read. */
export function promptColumns({ embeddings, frames, before: first }: Prompt, config: MoshiConfig): Column[] {
  return frames.slice(0, -1).map((now, n) => {
    const before = frames[n - 1] ?? first ?? now;
    const column = columnOf(now.text, delayed(now.model, before.model), delayed(now.user, before.user));
    return withInitialTokens(column, embeddings.length + n, config);
  });
}

export function prefill(arena: Arena, lm: LanguageModel, prompt: Prompt, onProgress?: OnProgress): Prefilled {
  const { config, weights, cacheShape } = lm;
  const { embeddings, frames } = prompt;
  const columns = promptColumns(prompt, config);
  const total = embeddings.length + columns.length;
  const cache = new AttentionCache(arena, cacheShape, 1, total);

  function read<Row>(rows: readonly Row[], inputOf: (chunk: Row[]) => Tensor): void {
    for (const chunk of chunksOf(rows, cacheShape.chunk)) {
      arena.run(() => {
        temporal(weights, inputOf(chunk), cache.trace(chunk.length, cache.rowsInUse(chunk.length)));
        return {};
      });
      cache.positions[0] += chunk.length;
      onProgress?.('Reading the prompt', cache.positions[0], total);
    }
  }
  read(embeddings, (chunk) =>
    input('f32', [chunk.length, config.temporal.width], () => chunk.flatMap((row) => [...row])),
  );
  read(columns, (chunk) => embed(weights, chunk.length, () => chunk));
  return { cache, last: frames[frames.length - 1] };
}
