import { InputError } from '../errors.js';
import type { Query } from '../stimuli/stimuli.js';
import { endpointJudge } from './endpoint-judge.js';
import { rulesJudge } from './rules.js';

/** The two scores of one answer. A score is null only when a tool failed, and `reason` then gives the cause. */
export interface Verdict {
  correct: 0 | 1 | null;
  /** Whether the answer names the query's first word. Its mean is the initial word occurrence rate (IWOR). */
  firstWord: 0 | 1 | null;
  reason: string;
}

export interface Judge {
  /** Recorded in results and keys stored verdicts, so it covers all that decides a verdict and holds no secret. */
  readonly name: string;
  judge(query: Query, answer: string): Promise<Verdict>;
}

export interface JudgeOptions {
  /** `rules`, the default, or the base URL of an OpenAI-compatible endpoint. */
  judge?: string;
  /** The model to ask at that endpoint. The default is the paper's, gpt-4.1-mini. */
  judgeModel?: string;
}

function chooseJudge({ judge = 'rules', judgeModel }: JudgeOptions): Judge {
  if (judge === 'rules') {
    if (judgeModel === undefined) return rulesJudge;
    throw new InputError(
      `The rules judge uses no model, but "${judgeModel}" was given. Add --judge URL, or leave out --judge-model.`,
    );
  }
  // The value is not quoted back: a mistyped URL may hold a password.
  if (!/^https?:\/\//i.test(judge) || !URL.canParse(judge)) {
    throw new InputError(
      'The judge is neither "rules" nor an http(s) URL. Give the base URL of an OpenAI-compatible endpoint, such as https://api.openai.com/v1 or http://localhost:8080/v1.',
    );
  }
  return endpointJudge(new URL(judge), judgeModel ?? 'gpt-4.1-mini');
}

/** Makes a judge. Nothing is sent anywhere before the first answer is judged. */
export function createJudge(options: JudgeOptions = {}): Judge {
  const chosen = chooseJudge(options);
  return {
    name: chosen.name,
    judge: async (query, answer) =>
      /[\p{L}\p{N}]/u.test(answer)
        ? chosen.judge(query, answer)
        : { correct: 0, firstWord: 0, reason: 'The model said nothing.' },
  };
}
