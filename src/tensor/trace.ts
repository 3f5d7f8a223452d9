// While a program is being compiled, every tensor operation adds a node to its graph, in the order of the code.
import { ggml, type Pointer } from './ggml.js';

export const MAX_NODES = 32_768;

export interface Trace {
  readonly context: Pointer;
  readonly graph: Pointer;
  readonly backend: Pointer;
  readonly isCpu: boolean;
  /** Uploads that run before each computation. */
  readonly feeds: (() => void)[];
  nodes: number;
  /** So far. See `matmul`. */
  hasSoftmax?: boolean;
}

let current: Trace | undefined;

export function tracing<T>(trace: Trace, build: () => T): T {
  const outer = current;
  current = trace;
  try {
    return build();
  } finally {
    current = outer;
  }
}

export function currentTrace(): Trace {
  if (!current) throw new Error('Tensor operations belong inside Arena.compile');
  return current;
}

/** Adds the node that `make` describes, unless the device cannot compute it. */
export function tryNode(make: (context: Pointer) => Pointer): Pointer | undefined {
  const trace = currentTrace();
  if (++trace.nodes >= MAX_NODES) throw new Error(`A graph may have at most ${MAX_NODES} nodes`);
  const made = make(trace.context);
  if (!ggml().backend_supports_op(trace.backend, made)) return undefined;
  ggml().build_forward_expand(trace.graph, made);
  return made;
}

export function node(make: (context: Pointer) => Pointer): Pointer {
  const made = tryNode(make);
  if (made) return made;
  const operation = ggml().op_desc(make(currentTrace().context));
  throw new Error(`This device cannot compute ${operation} at this model's sizes. Try --device cpu.`);
}
