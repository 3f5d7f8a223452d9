// Whisper's arithmetic.
import { type Attend, block, byHead, linear, norm, splitHeads } from '../../nn/block.js';
import { convolve } from '../../nn/convolution.js';
import { gelu } from '../../tensor/activations.js';
import { attention, lookup, matmul } from '../../tensor/operations.js';
import type { Tensor } from '../../tensor/tensor.js';
import { DECODER_POSITIONS, type WhisperWeights } from './weights.js';

/** Whisper's input from mel power: its log, held within 80 dB of the peak, and a frame of zeros after it. */
export function features(power: Float32Array, bands: number): Float32Array {
  const floor = Math.max(1e-10, 1e-8 * power.reduce((peak, value) => Math.max(peak, value)));
  const scaled = new Float32Array(power.length + bands);
  for (let n = 0; n < power.length; n++) scaled[n] = (Math.log10(Math.max(power[n], floor)) + 4) / 4;
  return scaled;
}

const attendToAll: Attend = (queries, keys, values) =>
  attention(byHead(queries, 1), byHead(keys, 1), byHead(values, 1));

/** Features [frames + 1, bands] to each decoder layer's keys and values, [heads, positions, size] each. */
export function listen({ convolutions, encoder, decoder, across }: WhisperWeights, input: Tensor): Tensor[][] {
  // The first convolution is centred, which is a causal one that is a frame late. At stride 2 they are the same.
  const x = gelu(convolve(gelu(convolve(input, convolutions[0]).slice(0, 1)), convolutions[1]));
  const h = encoder.blocks.reduce(
    (y, weights) => block(y, weights, attendToAll),
    x.add(encoder.positions.reshape(...x.shape)),
  );
  const heard = norm(h, encoder.finalNorm);
  return across.map((weights, layer) =>
    splitHeads(linear(heard, weights), 2, decoder.blocks[layer].heads).map((part) => part.transpose(0, 1)),
  );
}

/**
 * Logits [slots, vocabulary] of the token after i32 `tokens` [slots]. `heard` is what `listen` gave, for each slot.
 * `onAcross` is shown each layer's queries over it, [slots, heads, 1, size].
 */
export function predict(
  { decoder, embeddings }: WhisperWeights,
  { tokens, positions }: { tokens: Tensor; positions: Tensor },
  attend: Attend[],
  heard: Tensor[][],
  onAcross?: (layer: number, queries: Tensor) => void,
): Tensor {
  const x = lookup(embeddings, tokens).add(
    lookup(decoder.positions.reshape(DECODER_POSITIONS, embeddings.width), positions),
  );
  const h = decoder.blocks.reduce((y, weights, layer) => {
    const [keys, values] = heard[layer];
    return block(y, weights, attend[layer], (across) => {
      const queries = byHead(across, tokens.size);
      onAcross?.(layer, queries);
      return attention(queries, keys, values);
    });
  }, x);
  return matmul(norm(h, decoder.finalNorm), embeddings);
}
