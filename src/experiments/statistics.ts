import { createRequire } from 'node:module';
import { sum } from '../lists.js';

// The CommonJS build is ready at once. The ES module compiles in the background and exports no types.
const cephes: { stdtri(degreesOfFreedom: number, probability: number): number } = createRequire(import.meta.url)(
  'cephes',
);

/** Observations in one cluster may be correlated, as the two queries about one subject are. */
export interface Observation {
  cluster: string;
  value: number;
}

/** What is undefined is null, and `note` says why. */
export interface Estimate {
  mean: number | null;
  standardError: number | null;
  /** 95% confidence. */
  interval: [number, number] | null;
  n: number;
  clusters: number;
  note?: string;
}

/** An error this small beside the values is rounding, not variation. */
const ROUNDING = 1e-12;

const criticalT = (clusters: number): number => cephes.stdtri(clusters - 1, 0.975);

/** A mean, with each cluster's part in its error: the sum of that cluster's residuals, over n. */
function meanAndInfluence(observations: readonly Observation[]): { mean: number; influence: number[] } {
  const n = observations.length;
  const mean = sum(observations.map(({ value }) => value)) / n;
  const byCluster = new Map<string, number>();
  for (const { cluster, value } of observations) {
    byCluster.set(cluster, (byCluster.get(cluster) ?? 0) + (value - mean) / n);
  }
  return { mean, influence: [...byCluster.values()] };
}

/** The sandwich covariance of two means over the same G clusters, with the small-sample factor G / (G - 1). */
function covariance(a: readonly number[], b: readonly number[]): number {
  return (a.length / (a.length - 1)) * sum(a.map((value, cluster) => value * b[cluster]));
}

/**
 * The mean with its cluster-robust standard error (CR1) and a t interval on clusters - 1 degrees of freedom.
 * For a paired difference, pass the differences.
 */
export function clusteredMean(observations: readonly Observation[]): Estimate {
  const { mean, influence } = meanAndInfluence(observations);
  const n = observations.length;
  const clusters = influence.length;
  const meanAlone = { mean, standardError: null, interval: null, n, clusters };
  if (n === 0) return { ...meanAlone, mean: null, note: 'There are no observations.' };
  if (clusters === 1) return { ...meanAlone, note: 'One subject is too few to estimate an error.' };

  const standardError = Math.sqrt(covariance(influence, influence));
  if (standardError <= (ROUNDING * sum(observations.map(({ value }) => Math.abs(value)))) / n) {
    return { ...meanAlone, note: 'Every subject has the same mean, so the error cannot be estimated.' };
  }
  const margin = criticalT(clusters) * standardError;
  return { mean, standardError, interval: [mean - margin, mean + margin], n, clusters };
}

/** The mean of `value` minus `base`, over the observations that have both. With no `base`, the mean of `value`. */
export const meanLead = (pairs: readonly { cluster: string; value: number | null; base?: number | null }[]): Estimate =>
  clusteredMean(
    pairs.flatMap(({ cluster, value, base = 0 }) =>
      value === null || base === null ? [] : { cluster, value: value - base },
    ),
  );

/**
 * The share of the drop under interruption that steering wins back: (steered - interrupted) / (baseline - interrupted).
 * The error is the delta method's. The interval is Fieller's, which allows for the skew of a ratio and is bounded
 * exactly when the drop's own interval excludes 0. Otherwise there is no estimate.
 */
export function shareRecovered(
  items: readonly { cluster: string; baseline: number; interrupted: number; steered: number }[],
): Estimate {
  const drops = items.map((item) => ({ cluster: item.cluster, value: item.baseline - item.interrupted }));
  const gains = items.map((item) => ({ cluster: item.cluster, value: item.steered - item.interrupted }));
  const { interval, n, clusters, note } = clusteredMean(drops);
  const none = { mean: null, standardError: null, interval: null, n, clusters };
  if (!interval) return { ...none, note: `The drop under interruption has no interval. ${note}` };
  if (interval[0] <= 0 && interval[1] >= 0) {
    return {
      ...none,
      note: 'The interval of the drop under interruption includes 0, so there may be nothing to recover.',
    };
  }

  const drop = meanAndInfluence(drops);
  const gain = meanAndInfluence(gains);
  const share = gain.mean / drop.mean;
  const residual = gain.influence.map((value, cluster) => value - share * drop.influence[cluster]);
  const variance = covariance(residual, residual);
  const standardError = Math.sqrt(variance) / Math.abs(drop.mean);
  if (standardError <= ROUNDING * Math.max(1, Math.abs(share))) {
    return { ...none, mean: share, note: 'Every subject recovers the same share, so the error cannot be estimated.' };
  }

  // The ends are share + x, for the two x at which the mean of gain - (share + x) drop is t errors from 0.
  const tSquared = criticalT(clusters) ** 2;
  const a = drop.mean ** 2 - tSquared * covariance(drop.influence, drop.influence);
  const b = tSquared * covariance(residual, drop.influence);
  const root = Math.sqrt(b ** 2 + a * tSquared * variance);
  return { mean: share, standardError, interval: [share - (b + root) / a, share - (b - root) / a], n, clusters };
}
