// Greedy English transcription of windows of up to 30 s, several at a time.
import { z } from 'zod';
import { identify } from '../../checkpoints/identity.js';
import { readJson } from '../../checkpoints/json.js';
import { choosePrecision, type Precision } from '../../checkpoints/precision.js';
import { openTensors, type Source } from '../../checkpoints/source.js';
import { loadWeights } from '../../checkpoints/weights.js';
import { InputError } from '../../errors.js';
import { chunksOf, range } from '../../lists.js';
import { AttentionCache } from '../../nn/cache.js';
import { createSpectrogram } from '../../nn/mel.js';
import { logProbabilities } from '../../nn/sampling.js';
import type { OnProgress } from '../../progress.js';
import type { Device } from '../../tensor/device.js';
import { argmax, input, lookup } from '../../tensor/operations.js';
import { features, listen, predict } from './network.js';
import {
  configSchema,
  declareWhisperWeights,
  ENCODER_POSITIONS,
  generationSchema,
  SAMPLE_RATE,
  type WhisperConfig,
  type WhisperWeights,
} from './weights.js';

export const WINDOW_SECONDS = 30;
/** Always this many, so that a transcript does not depend on how many others there are. */
export const WHISPER_SLOTS = 8;
/** Fast speech is about 6 tokens a second. The cap ends the loops that Whisper can fall into. */
const mostTokens = (samples: Float32Array): number => 10 + Math.ceil((8 * samples.length) / SAMPLE_RATE);

export interface Decoded {
  tokens: number[];
  logProbabilities: number[];
}

export interface Whisper {
  readonly identity: string;
  readonly precision: Precision;
  /** Takes 16 kHz audio. */
  transcribe(windows: readonly Float32Array[]): (Decoded & { text: string })[];
}

function createDecoder(
  { arena, host }: Device,
  weights: WhisperWeights,
  config: WhisperConfig,
): (windows: Float32Array[]) => Decoded[] {
  const { d_model: width, decoder_layers: layers, decoder_attention_heads: heads, lang_to_id, task_to_id } = config;
  const english = lang_to_id && task_to_id ? [lang_to_id['<|en|>'], task_to_id.transcribe] : [];
  const prompt = [config.decoder_start_token_id, ...english, config.no_timestamps_token_id];
  if ([...prompt, config.eos_token_id].some((token) => token >= config.vocab_size) || width % heads) {
    throw new InputError("Whisper's config.json and generation_config.json do not fit together. Get them again.");
  }
  const window = prompt.length + mostTokens(new Float32Array(WINDOW_SECONDS * SAMPLE_RATE));
  const headSize = width / heads;
  const cache = new AttentionCache(arena, { layers, heads, headSize, type: 'f32', window, chunk: 1 }, WHISPER_SLOTS);
  const [latest, heard] = arena.allocate((declare) =>
    [[], [WHISPER_SLOTS]].map((slots) =>
      range(layers).map(() => range(2).map(() => declare('f32', [...slots, heads, ENCODER_POSITIONS, headSize]))),
    ),
  );

  const [frames, bands] = [2 * ENCODER_POSITIONS, config.num_mel_bins];
  const melPower = createSpectrogram(host, {
    sampleRate: SAMPLE_RATE,
    windowSamples: 400,
    hopSamples: 160,
    bands,
    frames,
  });
  const encoder = arena.compile((values: () => Float32Array) => {
    const parts = listen(weights, input('f32', [frames + 1, bands], values)).flat();
    for (const [n, part] of latest.flat().entries()) part.assign(parts[n]);
    return {};
  });
  const decoder = arena.compile((tokens: () => number[]) => {
    const now = {
      tokens: input('i32', [WHISPER_SLOTS], tokens),
      positions: input('i32', [WHISPER_SLOTS], () => cache.positions),
    };
    const suppressed = lookup(
      weights.suppression,
      input('i32', [1], () => [cache.positions[0] < prompt.length ? 0 : 1]),
    );
    const logits = predict(weights, now, cache.trace(1, cache.rowsInUse(window)), heard).add(suppressed);
    const chosen = argmax(logits);
    return { chosen: chosen.cast('f32'), logProbability: logProbabilities(logits)(chosen) };
  });

  return (windows) => {
    for (const [slot, samples] of windows.entries()) {
      encoder(features(melPower(samples), bands));
      arena.run(() => {
        for (const [n, part] of heard.flat().entries()) part.at(slot).assign(latest.flat()[n]);
        return {};
      });
    }
    const results: Decoded[] = windows.map(() => ({ tokens: [], logProbabilities: [] }));
    const isOpen = ({ tokens }: Decoded, slot: number): boolean =>
      tokens.at(-1) !== config.eos_token_id && tokens.length < mostTokens(windows[slot]);
    for (let position = 0; results.some(isOpen); position++) {
      cache.positions.fill(position);
      const tokens = range(WHISPER_SLOTS).map((slot) => prompt[position] ?? results[slot]?.tokens.at(-1) ?? 0);
      const { chosen, logProbability } = decoder(tokens);
      for (const [slot, result] of results.entries()) {
        if (position < prompt.length - 1 || !isOpen(result, slot)) continue;
        result.tokens.push(chosen[slot]);
        result.logProbabilities.push(logProbability[slot]);
      }
    }
    return results;
  };
}

export async function loadWhisper(source: Source, device: Device, onProgress?: OnProgress): Promise<Whisper> {
  const config = {
    ...(await readJson(await source.file('config.json'), configSchema)),
    ...(await readJson(await source.file('generation_config.json'), generationSchema)),
  };
  const { Tokenizer } = await import('@huggingface/tokenizers');
  const tokenizer = new Tokenizer(await readJson(await source.file('tokenizer.json'), z.looseObject({})), {});
  const file = await openTensors(source);
  const { name } = source;
  const remedy = "Choose a smaller --transcriber, or lower the duplex model's --precision.";
  const precision = choosePrecision({ name, parameters: file.parameters(), remedy }, device);
  const identity = await identify(file.shards, onProgress);
  const weights = loadWeights(device.arena, { name, precision, identity, onProgress }, (load) =>
    declareWhisperWeights(load, file, config),
  );
  const decode = createDecoder(device, weights, config);
  const textOf = (tokens: number[]): string => {
    const words = tokens.filter((token) => token < config.eos_token_id);
    return words.length > 0 ? tokenizer.decode(words).trim() : '';
  };
  return {
    identity,
    precision,
    transcribe: (windows) =>
      chunksOf(windows, WHISPER_SLOTS)
        .flatMap(decode)
        .map((decoded) => ({ ...decoded, text: textOf(decoded.tokens) })),
  };
}
