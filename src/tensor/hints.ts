// What we tell a back end or the system about our graphs and memory, in ways for which ggml has no function.
import koffi from 'koffi';
import { ELEMENT_TYPES, ggml, newContext, type Pointer } from './ggml.js';

/** Of `uid` in struct ggml_cgraph, which has no setter. */
const GRAPH_UID_OFFSET = 88;
let sealedGraphs = 0;

/**
 * Promises that a graph will not change, by giving it an id, as ggml's own scheduler does.
 * Otherwise CUDA compares every node with its recording before each replay.
 */
export function sealGraph(graph: Pointer): void {
  // In a ggml from before that field, the place holds the first node's address, and must be left alone.
  if (Number(koffi.decode(graph, GRAPH_UID_OFFSET, 'uint64_t')) !== 0) return;
  koffi.encode(graph, GRAPH_UID_OFFSET, 'uint64_t', ++sealedGraphs);
}

const HUGE_PAGE_BYTES = 2n ** 21n;
const MADV_HUGEPAGE = 14;
let madvise: ((address: Pointer, length: bigint, advice: number) => number) | undefined;

/** Asks Linux for 2 MiB pages in a CPU buffer that is not yet touched. Most of a large model's start is page faults. */
export function preferHugePages(buffer: Pointer): void {
  if (process.platform !== 'linux') return;
  madvise ??= koffi.load('libc.so.6').func('int madvise(void*, size_t, int)');
  const base = ggml().backend_buffer_get_base(buffer);
  const start = base + HUGE_PAGE_BYTES - (base % HUGE_PAGE_BYTES);
  const length = base + BigInt(ggml().backend_buffer_get_size(buffer)) - start;
  if (length > HUGE_PAGE_BYTES) madvise(start, length, MADV_HUGEPAGE);
}

/** CUDA forgets a recording after 15 s without use. */
const RECORDING_KEPT_MS = 30_000;

/**
 * Starts a graph with a node that does nothing, at an address that no recent graph had. Returns what releases it.
 * CUDA finds its recording of a graph by that address, and crashes if it patches another graph's to fit.
 */
export function markGraph(graph: Pointer): () => void {
  const context = newContext(2);
  const value = ggml().new_tensor_4d(context, ELEMENT_TYPES.f32, 1, 1, 1, 1);
  ggml().build_forward_expand(graph, ggml().view_4d(context, value, 1, 1, 1, 1, 4, 4, 4, 0));
  return () => void setTimeout(() => ggml().free(context), RECORDING_KEPT_MS).unref();
}
