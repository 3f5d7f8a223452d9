// One direction of Mimi as a stream. A live frame and a long recording take the same path, in chunks of any size.
import { AttentionCache } from '../../nn/cache.js';
import { type Carry, type Convolution, declareCarry } from '../../nn/convolution.js';
import type { Arena } from '../../tensor/arena.js';
import { input } from '../../tensor/operations.js';
import { programsByVariant } from '../../tensor/programs.js';
import type { Tensor } from '../../tensor/tensor.js';
import type { Memory } from './network.js';
import { type Coder, MIMI } from './weights.js';

export const CHUNK_FRAMES = 32;
export const POSITIONS_PER_FRAME = 2;

/** What a pass's graph depends on. */
interface Form {
  /** From 1 to CHUNK_FRAMES. */
  frames: number;
  isSilent?: boolean;
}

/** Traces a pass, reading its input from `chunk`. */
type Network<Chunk> = (form: Form, chunk: () => Chunk, memory: Memory) => Tensor;

export class MimiStream<Chunk> {
  private readonly arena: Arena;
  private readonly cache: AttentionCache;
  private readonly carries: Map<Convolution, Carry>;
  private readonly program: (variant: Form & { rows: number }) => (chunk: Chunk) => { result: Float32Array };

  constructor(parent: Arena, coder: Coder, network: Network<Chunk>) {
    this.arena = parent.child();
    const { layers, heads, width } = MIMI;
    // Kyutai's streaming runtime writes both of a frame's positions to its ring before either attends.
    const timing = { window: 250, chunk: CHUNK_FRAMES * POSITIONS_PER_FRAME, group: POSITIONS_PER_FRAME };
    const shape = { layers, heads, headSize: width / heads, type: 'f32', ropeBase: 10_000, ...timing } as const;
    this.cache = new AttentionCache(this.arena, shape, 1);

    const { first, stages, last, frameRate } = coder;
    const convolutions = [first, ...stages.flatMap((stage) => [...stage.residual, stage.resample]), last, frameRate];
    this.carries = this.arena.allocate((declare) => new Map(convolutions.map((c) => [c, declareCarry(declare, c)])));

    this.program = programsByVariant(this.arena, (arena, form) =>
      arena.compile((chunk: () => Chunk) => ({
        result: network(form, chunk, {
          carryOf: (convolution) => this.carries.get(convolution) as Carry,
          attend: this.cache.trace(form.frames * POSITIONS_PER_FRAME, form.rows),
          isFirst: () => input('f32', [1], () => [this.cache.positions[0] === 0 ? 1 : 0]),
        }),
      })),
    );
  }

  protected advance(form: Form, chunk: Chunk): Float32Array {
    const positions = form.frames * POSITIONS_PER_FRAME;
    const { result } = this.program({ ...form, rows: this.cache.rowsInUse(positions) })(chunk);
    this.cache.positions[0] += positions;
    return result;
  }

  reset(): void {
    this.arena.assertOpen();
    this.cache.positions[0] = 0;
    for (const owed of [...this.carries.values()].flat()) owed.upload(new Float32Array(owed.size));
  }

  /** Continues from where another stream of the same direction stands. */
  copy(source: MimiStream<Chunk>): void {
    this.cache.copy(0, source.cache, 0);
    const theirs = [...source.carries.values()].flat();
    this.arena.run(() => {
      for (const [n, owed] of [...this.carries.values()].flat().entries()) owed.assign(theirs[n]);
      return {};
    });
  }

  close(): void {
    this.arena.close();
  }
}
