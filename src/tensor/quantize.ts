import { ELEMENT_TYPES, type ElementType, ggml } from './ggml.js';
import { bytesOf } from './tensor.js';

/** Rows of `width` values, as the bytes of a tensor of that type. */
export function convertRows(values: Float32Array, width: number, type: ElementType): Uint8Array {
  const bytes = new Uint8Array(bytesOf(type, values.length));
  ggml().quantize_chunk(ELEMENT_TYPES[type], values, bytes, 0, values.length / width, width, null);
  return bytes;
}
