import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { clusteredMean, type Estimate, shareRecovered } from '../../src/experiments/statistics.js';

/** Each string holds one character an item. */
const itemsOf = (clusters: string, baseline: string, interrupted: string, steered: string) =>
  [...clusters].map((cluster, index) => ({
    cluster,
    baseline: Number(baseline[index]),
    interrupted: Number(interrupted[index]),
    steered: Number(steered[index]),
  }));
const observe = (clusters: string, values: number[]) =>
  values.map((value, index) => ({ cluster: clusters[index], value }));

const items = itemsOf('aabbbcddeeeeffgghh', '111101111110111011', '001000010100000010', '111001110110011011');

function expectValues({ mean, standardError, interval }: Estimate, expected: number[]): void {
  expect([mean, standardError, ...(interval ?? [])]).toEqual(expected.map((value) => expect.closeTo(value, 9)));
}

// From statsmodels 0.15.0: OLS(y, ones).fit(cov_type='cluster', cov_kwds={'groups': g}, use_t=True).
describe('against statsmodels', () => {
  test('a mean over unequal clusters', () => {
    const estimate = clusteredMean(items.map(({ cluster, baseline }) => ({ cluster, value: baseline })));
    expectValues(estimate, [0.8333333333333, 0.0671353309018, 0.6745835017441, 0.9920831649226]);
    expect(estimate).toMatchObject({ n: 18, clusters: 8 });
  });

  test('a paired difference', () => {
    const differences = items.map(({ cluster, steered, interrupted }) => ({ cluster, value: steered - interrupted }));
    expectValues(clusteredMean(differences), [0.4444444444444, 0.1184155931682, 0.1644360610721, 0.7244528278168]);
  });

  test('two interleaved clusters', () => {
    const estimate = clusteredMean(observe('ababb', [-1.5, 2.25, 0.5, 7, 3]));
    expectValues(estimate, [2.25, 2.2, -25.7036504195843, 30.2036504195843]);
  });

  // The ends are where that model's p-value for gain - share * drop crosses 0.05, found by SciPy's brentq.
  test('the share recovered', () => {
    expectValues(shareRecovered(items), [0.7272727272727, 0.120494458769, 0.3699473294108, 0.9874608837426]);
  });
});

describe('an undefined statistic is null, with the reason', () => {
  const noError = { standardError: null, interval: null };

  test.each([
    [[], null, /no observations/],
    [observe('aa', [0, 1]), 0.5, /One subject/],
    [observe('abc', [0, 0, 0]), 0, /same mean/],
    [observe('aabb', [0, 1, 1, 0]), 0.5, /same mean/],
    [observe('abc', [0.1, 0.1, 0.1]), expect.closeTo(0.1), /same mean/],
  ])('for the mean of %j', (observations, mean, note) => {
    expect(clusteredMean(observations)).toMatchObject({ ...noError, mean, note: expect.stringMatching(note) });
  });

  test.each([
    ['no items', [], null, /no observations/],
    ['one cluster', itemsOf('aa', '11', '01', '11'), null, /One subject/],
    ['no drop', itemsOf('abc', '101', '101', '111'), null, /no interval/],
    ['a drop that may be chance', itemsOf('abcd', '1110', '0011', '1111'), null, /includes 0/],
    ['full recovery everywhere', items.map((item) => ({ ...item, steered: item.baseline })), 1, /same share/],
  ])('for the share recovered with %s', (_, data, mean, note) => {
    expect(shareRecovered(data)).toMatchObject({ ...noError, mean, note: expect.stringMatching(note) });
  });
});

test('repeating every observation within its cluster does not shrink the error', () => {
  const observation = fc.record({ cluster: fc.constantFrom(...'abcde'), value: fc.integer({ min: -9, max: 9 }) });
  fc.assert(
    fc.property(fc.array(observation, { minLength: 2 }), (data) => {
      const once = clusteredMean(data).standardError;
      expect(clusteredMean([...data, ...data]).standardError).toEqual(once === null ? null : expect.closeTo(once, 9));
    }),
    { seed: 1 },
  );
});

test.each([20, 50])('intervals cover the truth in 93 to 97 of 100 simulated studies of %d subjects', (subjects) => {
  let state = 1;
  const random = (): number => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  const covers = ({ interval }: Estimate, truth: number): boolean[] =>
    interval ? [interval[0] <= truth && truth <= interval[1]] : [];

  const covered: Record<string, boolean[]> = { mean: [], difference: [], share: [] };
  for (let run = 0; run < 3000; run++) {
    // A subject's ease and its response to steering are shared by its queries. The rates average 0.8, 0.3 and 0.6.
    const study = Array.from({ length: subjects }, (_, subject) => {
      const [ease, response] = [0.4 * (random() - 0.5), 0.4 * (random() - 0.5)];
      const score = (rate: number): number => Number(random() < rate + ease);
      return [0, 1].map(() => ({
        cluster: String(subject),
        baseline: score(0.8),
        interrupted: score(0.3),
        steered: score(0.6 + response),
      }));
    }).flat();
    const meanOf = (value: (item: (typeof study)[number]) => number): Estimate =>
      clusteredMean(study.map((item) => ({ cluster: item.cluster, value: value(item) })));
    covered.mean.push(
      ...covers(
        meanOf((item) => item.steered),
        0.6,
      ),
    );
    covered.difference.push(
      ...covers(
        meanOf((item) => item.steered - item.interrupted),
        0.3,
      ),
    );
    covered.share.push(...covers(shareRecovered(study), 0.6));
  }
  for (const [name, hits] of Object.entries(covered)) {
    const coverage = hits.filter(Boolean).length / hits.length;
    expect(hits.length, name).toBeGreaterThan(2800);
    expect(coverage, name).toBeGreaterThanOrEqual(0.93);
    expect(coverage, name).toBeLessThanOrEqual(0.97);
  }
});
