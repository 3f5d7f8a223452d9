// Shapes are row-major, as in PyTorch: the last axis is innermost. A failed ggml assertion would abort the process,
// so every operation checks its operands first, and throws.
import { ELEMENT_TYPES, type ElementType, ggml, type Pointer } from './ggml.js';
import { node } from './trace.js';

export type Shape = readonly number[];
type Four = [number, number, number, number];

export const sizeOf = (shape: Shape): number => shape.reduce((product, length) => product * length, 1);
export const sameShape = (a: Shape, b: Shape): boolean => a.length === b.length && a.every((n, axis) => n === b[axis]);

/** Quantised types store blocks of this many values, so a row must be a multiple of it. */
export const BLOCK_VALUES = 32;

export const bytesOf = (type: ElementType, values: number): number =>
  ({ f32: 4, i32: 4, f16: 2, bf16: 2, q8: 34 / BLOCK_VALUES, q4: 18 / BLOCK_VALUES })[type] * values;

export function check(holds: boolean, operation: string, ...operands: Tensor[]): void {
  if (!holds) throw new Error(`Cannot ${operation}: ${operands.join(', ')}`);
}

/** A shape in ggml's order, padded to its four axes. */
function extents(shape: Shape): Four {
  if (shape.length > 4 || !shape.every((length) => Number.isInteger(length) && length > 0)) {
    throw new Error(`[${shape}] is not a shape of up to four axes`);
  }
  return [1, 2, 3, 4].map((back) => shape.at(-back) ?? 1) as Four;
}

const denseStrides = (shape: Shape): number[] => shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));

export class Tensor {
  constructor(
    readonly pointer: Pointer,
    readonly type: ElementType,
    readonly shape: Shape,
    /** In elements. */
    readonly strides: Shape = denseStrides(shape),
    /** The tensor whose memory this one views, or itself. */
    readonly owner: Pointer = pointer,
  ) {}

  static declare(context: Pointer, type: ElementType, shape: Shape): Tensor {
    if (type.startsWith('q') && extents(shape)[0] % BLOCK_VALUES) throw new Error(`Cannot quantise [${shape}]`);
    return new Tensor(ggml().new_tensor_4d(context, ELEMENT_TYPES[type], ...extents(shape)), type, shape);
  }

  get size(): number {
    return sizeOf(this.shape);
  }

  get bytes(): number {
    return bytesOf(this.type, this.size);
  }

  /** The length of the last axis. */
  get width(): number {
    return this.shape[this.shape.length - 1];
  }

  get isContiguous(): boolean {
    return denseStrides(this.shape).every((stride, axis) => this.shape[axis] === 1 || stride === this.strides[axis]);
  }

  get hasContiguousRows(): boolean {
    return this.strides.at(-1) === 1;
  }

  toString(): string {
    return `${this.type}[${this.shape}]${this.isContiguous ? '' : ' (strided)'}`;
  }

  /** Copies bytes in this tensor's own type from the host. */
  upload(data: ArrayBufferView, byteOffset = 0): void {
    check(this.isContiguous && byteOffset + data.byteLength <= this.bytes, `upload ${data.byteLength} bytes`, this);
    ggml().backend_tensor_set(this.pointer, data, byteOffset, data.byteLength);
  }

  private view(shape: Shape, strides: Shape, offset = 0): Tensor {
    check(this.hasContiguousRows && strides.at(-1) === 1 && !this.type.startsWith('q'), `view as [${shape}]`, this);
    const outermost = Math.max(...shape.map((length, axis) => length * strides[axis]));
    const [row, plane, volume] = [2, 3, 4].map((back) => bytesOf(this.type, strides.at(-back) ?? outermost));
    const start = bytesOf(this.type, offset);
    const pointer = node((context) =>
      ggml().view_4d(context, this.pointer, ...extents(shape), row, plane, volume, start),
    );
    return new Tensor(pointer, this.type, shape, strides, this.owner);
  }

  reshape(...shape: number[]): Tensor {
    check(this.isContiguous && sizeOf(shape) === this.size, `reshape to [${shape}]`, this);
    return sameShape(shape, this.shape) ? this : this.view(shape, denseStrides(shape));
  }

  /** Splits an axis in two, the first of length `parts`. Unlike `reshape`, it takes a strided tensor. */
  split(axis: number, parts: number): Tensor {
    const [rest, stride] = [this.shape[axis] / parts, this.strides[axis]];
    return this.view(
      this.shape.toSpliced(axis, 1, parts, rest),
      this.strides.toSpliced(axis, 1, rest * stride, stride),
    );
  }

  slice(axis: number, start: number, end: number = this.shape[axis]): Tensor {
    check(start >= 0 && start < end && end <= this.shape[axis], `slice ${start}:${end} of axis ${axis}`, this);
    return this.view(this.shape.with(axis, end - start), this.strides, start * this.strides[axis]);
  }

  /** One entry of the first axis. */
  at(index: number): Tensor {
    check(index >= 0 && index < this.shape[0], `take entry ${index}`, this);
    return this.view(this.shape.slice(1), this.strides.slice(1), index * this.strides[0]);
  }

  transpose(a: number, b: number): Tensor {
    const swap = (list: Shape, i: number, j: number): number[] => list.with(i, list[j]).with(j, list[i]);
    const last = this.shape.length - 1;
    const order = swap([0, 1, 2, 3], last - a, last - b) as Four;
    const pointer = node((context) => ggml().permute(context, this.pointer, ...order));
    return new Tensor(pointer, this.type, swap(this.shape, a, b), swap(this.strides, a, b), this.owner);
  }

  contiguous(): Tensor {
    return this.isContiguous && this.hasContiguousRows ? this : this.map((c, x) => ggml().cont(c, x));
  }

  cast(type: ElementType): Tensor {
    return this.map((context, x) => ggml().cast(context, x, ELEMENT_TYPES[type]), type);
  }

  /** Overwrites this tensor. Operations later in the code see the new values. */
  assign(source: Tensor): void {
    check(sameShape(this.shape, source.shape), 'assign', this, source);
    node((context) => ggml().cpy(context, source.pointer, this.pointer));
  }

  add(other: Tensor): Tensor {
    return this.broadcast('add', other);
  }

  sub(other: Tensor): Tensor {
    return this.broadcast('sub', other);
  }

  mul(other: Tensor): Tensor {
    return this.broadcast('mul', other);
  }

  div(other: Tensor): Tensor {
    return this.broadcast('div', other);
  }

  /** Adds `rows` to this matrix from `firstRow` on, in place. */
  addToRows(firstRow: number, rows: Tensor): Tensor {
    const fits = rows.width === this.width && firstRow + rows.shape[0] <= this.shape[0];
    check(fits && [this, rows].every((t) => t.shape.length === 2 && t.isDense), `add at row ${firstRow}`, this, rows);
    const row = bytesOf('f32', this.width);
    const pointer = node((context) =>
      ggml().acc_inplace(context, this.pointer, rows.pointer, row, this.bytes, this.bytes, firstRow * row),
    );
    return new Tensor(pointer, 'f32', this.shape, this.strides, this.owner);
  }

  /** Contiguous f32: what most of ggml's kernels want. */
  get isDense(): boolean {
    return this.type === 'f32' && this.isContiguous && this.hasContiguousRows;
  }

  /** The result of a ggml operation on this tensor. */
  map(operation: (context: Pointer, x: Pointer) => Pointer, type = this.type, shape = this.shape): Tensor {
    const pointer = node((context) => operation(context, this.pointer));
    return new Tensor(pointer, type, shape);
  }

  private broadcast(operation: 'add' | 'sub' | 'mul' | 'div', other: Tensor): Tensor {
    const extra = this.shape.length - other.shape.length;
    const fits = extra >= 0 && other.shape.every((length, axis) => length === 1 || length === this.shape[axis + extra]);
    check(fits && [this, other].every((t) => t.type === 'f32' && t.hasContiguousRows), operation, this, other);
    return this.map((context, x) => ggml()[operation](context, x, other.pointer));
  }
}
