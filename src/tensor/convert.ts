import type { Arena } from './arena.js';
import { type ElementType, ggml } from './ggml.js';
import { bytesOf } from './tensor.js';

/** Rows of `width` floats as the bytes of another type. A CPU's arena does it in a graph, and so on all its threads. */
export function convertRows(
  host: Arena,
  rows: { data: ArrayBufferView; type: ElementType; width: number },
  type: ElementType,
): Uint8Array {
  const shape = [rows.data.byteLength / bytesOf(rows.type, rows.width), rows.width];
  return host.temporary((arena) => {
    const [source, target] = arena.allocate((declare) => [declare(rows.type, shape), declare(type, shape)], {
      zero: false,
    });
    source.upload(rows.data);
    arena.run(() => {
      target.assign(source);
      return {};
    });
    const bytes = new Uint8Array(target.bytes);
    ggml().backend_tensor_get(target.pointer, bytes, 0, bytes.length);
    return bytes;
  });
}
