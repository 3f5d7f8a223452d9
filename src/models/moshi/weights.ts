// The language model's weights, from Kyutai's fused or split layout.
import { partOf, type StoredTensor, type Tensors } from '../../checkpoints/safetensors.js';
import type { WeightLoader } from '../../checkpoints/weights.js';
import { InputError } from '../../errors.js';
import { range } from '../../lists.js';
import type { Block, Norm } from '../../nn/block.js';
import type { Tensor } from '../../tensor/tensor.js';
import { MIMI } from '../mimi/weights.js';
import type { MoshiConfig, TransformerSizes } from './config.js';

/** The depth transformer has its own weights for each codebook. */
export interface DepthStep {
  /** From the temporal transformer's width. */
  into: Tensor;
  /** Of the token before: the text's for step 0. */
  embeddings: Tensor;
  blocks: Block[];
  head: Tensor;
}

export interface MoshiWeights {
  /** The tables of all input streams, joined: text, the model's codebooks, then the user's. */
  embeddings: Tensor;
  /** Each stream's first row in it. */
  streamRows: number[];
  blocks: Block[];
  finalNorm: Norm;
  textHead: Tensor;
  depth: DepthStep[];
}

/** Each table has one row more than its vocabulary, for the initial token. */
const AUDIO_ROWS = MIMI.codebookSize + 1;

/** Whether a tensor belongs only to the depth steps that predict the user, which are never run. */
export function isUserStep(name: string, { codebooks, depthSteps }: MoshiConfig): boolean {
  const [, kind, index] = /(depformer_in|depformer_emb|linears|gating|_projs)\.(\d+)\./.exec(name) ?? [];
  const step = Number(index) + (kind === 'depformer_emb' ? 1 : 0);
  return step >= codebooks && step < depthSteps;
}

export function declareMoshiWeights(load: WeightLoader, file: Tensors, config: MoshiConfig): MoshiWeights {
  const { temporal, depth, codebooks, depthSteps, textVocabulary } = config;
  const norm = (name: string, width: number): Norm => ({
    weight: load.vector(file.take(`${name}.alpha`, 1, 1, width)),
    epsilon: config.normEpsilon,
  });

  /** The fused layout stacks the projections of all steps in one tensor. */
  function projection(prefix: string, rows: number, width: number, step: number, steps: number): StoredTensor {
    if (file.has(`${prefix}s.0.weight`)) return file.take(`${prefix}s.${step}.weight`, rows, width);
    const fused = prefix.endsWith('in_proj') && !file.has(`${prefix}.weight`) ? `${prefix}_weight` : `${prefix}.weight`;
    return partOf(file.take(fused, steps * rows, width), step, steps);
  }

  function blocks(name: string, { width, layers, heads, hiddenWidth }: TransformerSizes, step?: number): Block[] {
    const among = step === undefined ? ([0, 1] as const) : ([step, depthSteps] as const);
    return range(layers).map((layer) => {
      const prefix = `${name}.layers.${layer}`;
      const gating = step === undefined ? `${prefix}.gating` : `${prefix}.gating.${step}`;
      return {
        heads,
        attention: {
          norm: norm(`${prefix}.norm1`, width),
          into: { weight: load.matrix(projection(`${prefix}.self_attn.in_proj`, 3 * width, width, ...among)) },
          out: { weight: load.matrix(projection(`${prefix}.self_attn.out_proj`, width, width, ...among)) },
        },
        activation: 'swiglu',
        feedForward: {
          norm: norm(`${prefix}.norm2`, width),
          into: { weight: load.matrix(file.take(`${gating}.linear_in.weight`, 2 * hiddenWidth, width)) },
          out: { weight: load.matrix(file.take(`${gating}.linear_out.weight`, width, hiddenWidth)) },
        },
      };
    });
  }

  const weights: MoshiWeights = {
    embeddings: load.table(
      file.take('text_emb.weight', textVocabulary + 1, temporal.width),
      ...range(2 * codebooks).map((stream) => file.take(`emb.${stream}.weight`, AUDIO_ROWS, temporal.width)),
    ),
    streamRows: [0, ...range(2 * codebooks).map((stream) => textVocabulary + 1 + stream * AUDIO_ROWS)],
    blocks: blocks('transformer', temporal),
    finalNorm: norm('out_norm', temporal.width),
    textHead: load.matrix(file.take('text_linear.weight', textVocabulary, temporal.width)),
    depth: range(codebooks).map((step) => ({
      into: load.matrix(file.take(`depformer_in.${step}.weight`, depth.width, temporal.width)),
      embeddings: load.table(
        step === 0
          ? file.take('depformer_text_emb.weight', textVocabulary + 1, depth.width)
          : file.take(`depformer_emb.${step - 1}.weight`, AUDIO_ROWS, depth.width),
      ),
      blocks: blocks('depformer', depth, step),
      head: load.matrix(file.take(`linears.${step}.weight`, MIMI.codebookSize, depth.width)),
    })),
  };

  const unknown = file.untaken.find((name) => !isUserStep(name, config));
  if (unknown) {
    throw new InputError(
      `${file.path} holds the tensor ${unknown}, for which this architecture has no place. ` +
        'Check that the weights and config.json belong together, and are those of a Moshi or PersonaPlex model.',
    );
  }
  return weights;
}
