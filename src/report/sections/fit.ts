import type { FitResult } from '../../experiments/fit.js';
import { fixed, percent } from '../numbers.js';
import type { Section } from '../section.js';

export function fitSection({ settings, labels }: FitResult): Section {
  const { logThresholds: thresholds, classes } = labels;
  const describeClass = (state: keyof typeof classes, talker: string): string =>
    `${classes[state].frames} ${state} frames, with the ${talker} talking in ${percent(classes[state].agreement)} of them.`;
  return {
    id: 'vector',
    title: 'Perception vector',
    findings: [],
    blocks: [
      `From ${settings.conversations} turn-by-turn queries, labelled by ${labels.method}` +
        (thresholds
          ? ` over layers ${settings.labelLayers.join(' to ')} (log thresholds: generation ${fixed(thresholds.generation)}, perception ${fixed(thresholds.perception)}).`
          : '.'),
      describeClass('perceptive', 'user'),
      describeClass('generative', 'model'),
    ],
  };
}
