import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { inertiaFinding } from '../../src/report/findings.js';
import { inWords } from '../../src/report/numbers.js';
import { formatResults } from '../../src/report/text.js';
import { delayOf, estimate, everyPart, headingOf, RATES, trialsOf, zbbOf } from './synthetic.js';

const textOf = (rates, { model = {}, items = 100 } = {}) =>
  formatResults({ ...headingOf(model), zbb: zbbOf(trialsOf({ ...RATES, ...rates }, { items })) });

describe('the finding', () => {
  test('has the numbers of the table', () => {
    const text = textOf({});
    expect(text).toMatch(/Correctness +0.95 ± 0.02 +0.33 ± 0.04 +0.89 ± 0.03/);
    expect(text).toMatch(/Correctness +0.62 \(0.52 to 0.72\) +0.56 \(0.46 to 0.66\) +90% \(80% to 101%\)/);
    expect(text).toMatch(
      /costs the model right answers\. It answered 95% .* and 33% .*: 62 points lower \(95% interval 52 to 72\)/,
    );
    expect(text).toMatch(
      /Steering helps\. .* 89% correctly: 56 points higher \(95% interval 46 to 66\)\. That wins back 90%/,
    );
  });

  test.each([
    [{ interruption: 0.9 }, /Interruption made no clear difference.*within noise/, /costs the model|wins back/],
    [
      { 'no-interruption': 0.3, interruption: 0.7 },
      /interruption goes the wrong way.*points higher/,
      /costs the|wins back/,
    ],
    [
      { steered: 0.3 },
      /Steering made no clear difference.*within noise/,
      /Steering helps|wins back|^The vector does more/m,
    ],
    [{ steered: 0.05 }, /steering goes the wrong way.*points lower/, /Steering helps|wins back/],
    [
      {},
      /^The vector does more than a shove.*\nEven a mute helps, and these results do not show that the vector does more than a mute.*within noise/m,
      /worse/,
    ],
    [{ muted: 0.4 }, /^The vector does more than a mute/m, /do not show/],
    [{ muted: 1 }, /The vector does worse than a mute.*points lower/, /more than a mute/],
    [{ 'reversed-vector': 0.85 }, /do not show that the vector does more than a shove/, /^The vector does more/m],
    // Controls that only do harm are no evidence for a vector that does nothing.
    [{ steered: 0.3, 'random-vector': 0, 'reversed-vector': 0 }, /do not show .* a shove/, /^The vector does more/m],
  ])('for the rates %j', (rates, said, unsaid) => {
    expect(textOf(rates)).toMatch(said);
    expect(textOf(rates)).not.toMatch(unsaid);
  });

  test('claims nothing from one subject, or from no verdicts', () => {
    expect(textOf({ interruption: 0 }, { items: 2 })).toMatch(/cannot tell whether interruption matters.*too few/);
    const failed = trialsOf().map((trial) => ({ ...trial, correct: null, firstWord: null }));
    const text = formatResults({ ...headingOf(), zbb: zbbOf(failed) });
    expect(text).toMatch(/Warning: .*judge failed.*cannot tell.*not comparable/s);
    expect(text).not.toMatch(/NaN|undefined|null|answered 0%/);
  });

  test.each([
    [6, -6, /shows state inertia.*\(0.56 s\).*6.0 frames later \(95% interval 5.6 to 6.4\).*6.0 frames sooner[^,]*$/],
    [0.1, 2, /no clear sign of state inertia.*-0.3 to 0.5, which is within noise.*later.*the wrong way/],
    [-2, 0, /inertia goes the wrong way.*2.0 frames sooner/],
  ])('on inertia of %d frames, and %d more with steering', (added, steered, said) => {
    expect(inertiaFinding({ enterPerceptive: delayOf(estimate(added), estimate(steered)) }, 0.08)).toMatch(said);
  });

  test('calls a difference noise exactly when its interval holds 0', () => {
    const thousandths = (min: number) => fc.integer({ min, max: 1000 }).map((n) => n / 1000);
    fc.assert(
      fc.property(thousandths(-1000), thousandths(1), (mean, margin) => {
        const words = inWords(estimate(mean, margin));
        expect([/noise/.test(words), /lower/.test(words)]).toEqual([Math.abs(mean) <= margin, mean < 0]);
      }),
      { seed: 1 },
    );
  });
});

describe("the paper's numbers", () => {
  test.each([
    [{ name: 'personaplex', family: 'personaplex' }, /Correctness, paper +0.49 ± 0.05 +0.28 ± 0.04 +0.45 ± 0.05\n/],
    [{ name: 'kyutai/moshiko-pytorch-bf16' }, /IWOR, paper +0.67 ± 0.05 +0.29 ± 0.05 +0.64 ± 0.05\n/],
    [{ name: './copy', identity: '5b835c664f3830bf453808cbca9bfbcc9de332c328cc01cbffdfbaba2a8838a7' }, /paper +0.43 ±/],
  ])('stand beside %j, as theirs', (model, row) => {
    expect(textOf({}, { model })).toMatch(row);
    expect(textOf({}, { model })).toMatch(/not measured here.*second-hand/);
  });

  test.each(['pocket', 'moshika', 'me/moshi', './personaplex'])('do not stand beside %s', (name) => {
    const text = textOf({}, { model: { name } });
    expect(text).not.toMatch(/, paper/);
    expect(/test instrument.*taught/.test(text)).toBe(name === 'pocket');
  });
});

const whole = everyPart();

test('the dose curve says when filler harms the uninterrupted answers too', () => {
  const doses = structuredClone(whole.doses);
  expect(formatResults({ ...headingOf(), doses })).not.toMatch(/confuses/);
  doses.doses[1].conditions['no-interruption'].correctness = estimate(0.1, 0.05);
  doses.doses[1].change = { 'no-interruption': { correctness: estimate(-0.85, 0.9) } };
  expect(formatResults({ ...headingOf(), doses })).not.toMatch(/confuses/);
  doses.doses[1].change = { 'no-interruption': { correctness: estimate(-0.85, 0.05) } };
  expect(formatResults({ ...headingOf(), doses })).toMatch(/Filler itself confuses.*from 95% to 10% with 160 ms/);
});

test('false triggers that lower only the rated quality are not called harmless', () => {
  const falseTriggers = structuredClone(whole.falseTriggers);
  for (const rate of falseTriggers.rates.slice(1)) rate.change.correctness = estimate(0, 0.05);
  falseTriggers.rates[3].qualityChange = estimate(-1.8, 0.1);
  expect(formatResults({ ...headingOf(), falseTriggers })).toMatch(
    /did not clearly lower correctness.*lowered the rated quality when they came every 0.5 s/,
  );
});

test.each([
  ['fit', /900 perceptive frames/],
  ['analysis', /Frames to leave the generative state.*attends less/s],
  ['sweep', /layer 8, strength 5.5, span 3\. It holds up on test/],
  ['doses', /With 640 ms of filler.*within noise/],
  ['repeats', /Over 3 seeds.*\nAll +0.90/s],
  ['falseTriggers', /cost right answers when they came every 2 and 0.5 s/],
  ['fdb', /latency was 0.200 s shorter.*missing: No judge/s],
])('the text covers %s on its own', (part, said) => {
  const text = formatResults({ ...headingOf(), [part]: whole[part] });
  expect(text).toMatch(said);
  expect(text).not.toMatch(/NaN|undefined|null/);
});
