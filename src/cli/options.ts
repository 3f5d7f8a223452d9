// The flags that commands share. The library checks their values; here they are only parsed.
import { InvalidArgumentError, Option } from 'commander';

function toNumber(text: string): number {
  if (text.trim() === '' || !Number.isFinite(Number(text))) throw new InvalidArgumentError('Give a number.');
  return Number(text);
}

/** A flag that sets the library option `name`, where that is not the flag's own name. */
function named(option: Option, name?: string): Option {
  if (name) option.attributeName = (): string => name;
  return option;
}

export const text = (flags: string, help: string): Option => new Option(flags, help);
export const number = (flags: string, help: string, name?: string): Option =>
  named(new Option(flags, help).argParser(toNumber), name);
const group = (heading: string, ...options: Option[]): Option[] => options.map((option) => option.helpGroup(heading));

export const json = (): Option => text('--json', 'print the results as JSON');

export const out = (): Option[] => [
  text('--out <dir>', 'the run folder; the same command resumes it').makeOptionMandatory(),
  json(),
];

export const batching = (): Option[] => [
  number('--limit <n>', 'use a seeded sample of this many items'),
  number('--batch <n>', 'items that step together (default: as memory allows)'),
  number('--lead-in <seconds>', 'silence before the user first speaks, for a greeting', 'leadInSeconds'),
];

export const model = (): Option[] => [
  ...group(
    'Model:',
    text('--model <name>', 'pocket, moshi, moshika, personaplex, a hub id or a folder').default('pocket'),
    text('--device <name>', 'where it runs').choices(['auto', 'cpu', 'cuda', 'vulkan', 'metal']).default('auto'),
    text('--precision <type>', 'of the weights (default: by size and device)').choices(['f32', 'bf16', 'q8', 'q4']),
    number('--threads <n>', 'CPU threads (default: those available, up to 16)'),
    text('--voice <voice>', 'PersonaPlex: a name, .pt file, recording or none (default: NATF0)'),
    text('--text-prompt <text>', 'PersonaPlex: the system prompt'),
  ),
  ...group(
    'Sampling:',
    number('--seed <n>', 'of the sampling and of --limit (default: 0)'),
    text('--greedy', 'always take the likeliest token'),
    number('--text-temperature <t>', '(default: 0.7)'),
    number('--text-top-k <k>', '(default: 25)'),
    number('--audio-temperature <t>', '(default: 0.8)'),
    number('--audio-top-k <k>', '(default: 250)'),
  ),
];

export const vector = (): Option[] =>
  group(
    'Steering:',
    text('--vector <file>', 'a vector.gguf from `bargein fit`'),
    text('--allow-other-checkpoint', 'accept a vector that was fitted on other weights'),
  );

export const schedule = (): Option[] =>
  group(
    'Steering:',
    number('--layer <n>', 'the block to whose output the vector is added, from 0'),
    number('--strength <alpha>', 'its multiple at the onset'),
    number('--span <frames>', 'the frames over which that decays to 0', 'spanFrames'),
  );

export const labels = (): Option[] =>
  group(
    'Labels:',
    text('--labels <method>', 'how frames are classed (default: affinity)').choices(['affinity', 'activity']),
    number('--generation-threshold <log>', 'as a natural log (default: the median)'),
    number('--perception-threshold <log>', 'as a natural log (default: the median)'),
  );

export const judge = (): Option[] =>
  group(
    'Scoring:',
    text('--judge <judge>', 'rules, or the URL of an OpenAI-compatible endpoint (default: rules)'),
    text('--judge-model <name>', "the endpoint's model (default: gpt-4.1-mini)"),
  );

export const benchmark = (): Option[] => [
  ...group(
    'Benchmark:',
    text('--split <name>', 'test is reported, dev is for choosing settings (default: test)').choices(['test', 'dev']),
    number('--response <seconds>', 'how long after the query the answer is scored', 'responseSeconds'),
  ),
  ...group('Scoring:', text('--transcriber <name>', 'whisper-base, whisper-small, ..., a hub id or a folder')),
  ...judge(),
];
