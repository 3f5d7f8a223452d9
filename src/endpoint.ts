// Calls to an OpenAI-compatible endpoint that the user named: which key goes there, retries, and what a failure says.
import type { OpenAI } from 'openai';
import pLimit from 'p-limit';
import { InputError, messageOf } from './errors.js';

const CALLS_AT_ONCE = 4;
const TIMEOUT_MS = 120_000;
const RETRIES = 3;

/** Gateways report an unknown model as a bad request, each in its own words. */
const UNKNOWN_MODEL = /(?:invalid|unknown|no such|not a valid) model|model.*not.(?:found|exist)/i;

/** What an endpoint is used for, and how the user sets it up. */
export interface Service {
  /** What messages call it, such as "judge". */
  noun: string;
  /** The route that is called, such as "/chat/completions". Users often paste it with the base URL. */
  route: string;
  urlFlag: string;
  modelFlag: string;
  keyVariable: string;
  /** Bad requests that would repeat for every call, by what the server says. */
  refusals?: { pattern: RegExp; remedy: string }[];
}

/** `failure` is a sentence that holds no key. */
export type Outcome<T> = { value: T } | { failure: string };

export interface Endpoint {
  /** The base URL, without a query. It holds no secret. */
  readonly address: string;
  /**
   * Runs `send` in its turn, with retries. It throws an InputError if the failure would repeat for every call, such
   * as a rejected key, and gives any other failure as a value.
   */
  call<T>(send: (client: OpenAI) => Promise<T>): Promise<Outcome<T>>;
}

/** Undefined unless it is an http(s) URL. Do not quote such text back: a mistyped URL may hold a password. */
export const httpUrl = (text: string): URL | undefined =>
  /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;

/** OpenAI's own key goes to OpenAI alone, and never in the clear. */
export function apiKey(url: URL, keyVariable: string): string | undefined {
  const openAiKey = url.origin === 'https://api.openai.com' ? process.env.OPENAI_API_KEY : undefined;
  return process.env[keyVariable]?.trim() || openAiKey?.trim() || undefined;
}

async function connect(baseURL: string, query: URLSearchParams, key: string | undefined): Promise<OpenAI> {
  const { OpenAI } = await import('openai');
  const headers = { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) };
  return new OpenAI({
    baseURL,
    defaultQuery: Object.fromEntries(query),
    timeout: TIMEOUT_MS,
    maxRetries: RETRIES,
    logLevel: 'off',
    // The client takes headers from OPENAI_* variables, which are not meant for this host, so all of its headers
    // are replaced. It still insists on a key of its own.
    apiKey: 'unused',
    fetch: (url, init) => fetch(url, { ...init, headers }),
  });
}

const rootCause = (error: unknown): unknown => (error instanceof Error && error.cause ? rootCause(error.cause) : error);

/** Checks the URL and the key. Nothing is sent before the first call. `model` is only for messages. */
export function openEndpoint(url: URL, model: string, service: Service): Endpoint {
  const { noun, route, urlFlag, modelFlag, keyVariable, refusals = [] } = service;
  const address = url.origin + url.pathname.replace(new RegExp(`(${route})?/*$`), '');
  if (url.username || url.password) {
    throw new InputError(
      `The ${noun}'s URL for ${address} holds credentials. Take them out, and put the key in ${keyVariable}.`,
    );
  }
  const key = apiKey(url, keyVariable);
  if (!key && url.hostname === 'api.openai.com') {
    throw new InputError(`The ${noun} at ${address} needs a key. Use https, and set OPENAI_API_KEY or ${keyVariable}.`);
  }
  const limit = pLimit(CALLS_AT_ONCE);
  let client: Promise<OpenAI> | undefined;
  let hasAnswered = false;
  /** Once one call shows that the setup is wrong, the calls in the queue fail without being sent. */
  let wrongSetup: InputError | undefined;

  /** What the user must change, if the failure would repeat for every call. */
  async function remedyFor(error: unknown): Promise<string | undefined> {
    const { APIConnectionError, APIError } = await import('openai');
    if (error instanceof APIConnectionError) {
      // One dropped or slow call to a server that has answered before is only a failed call.
      const isDown = !hasAnswered || (rootCause(error) as NodeJS.ErrnoException).code === 'ECONNREFUSED';
      return isDown ? `It cannot be reached. Check ${urlFlag}, and that the server is running.` : undefined;
    }
    if (!(error instanceof APIError)) return undefined;
    if (error.status === 401 || error.status === 403) return `Set ${keyVariable} to a key that it accepts.`;
    if (error.code === 'insufficient_quota') return 'Add credit to the account, or use another key.';
    const refusal = error.status === 400 || error.status === 422 ? `${error.code} ${error.message}` : '';
    const known = refusals.find(({ pattern }) => pattern.test(refusal));
    if (known) return known.remedy;
    if (error.status === 404 || error.status === 405 || UNKNOWN_MODEL.test(refusal)) {
      return `Check that it serves the model "${model}" (${modelFlag}), and that ${urlFlag} is its base URL, which usually ends in /v1.`;
    }
    return undefined;
  }

  async function attempt<T>(send: (client: OpenAI) => Promise<T>): Promise<Outcome<T>> {
    if (wrongSetup) throw wrongSetup;
    client ??= connect(address, url.searchParams, key);
    const connected = await client;
    try {
      const value = await send(connected);
      hasAnswered = true;
      return { value };
    } catch (error) {
      // Servers quote a rejected key back, and failures are stored in results.
      const message = messageOf(rootCause(error)) || messageOf(error);
      const cause = (key ? message.replaceAll(key, '[key]') : message).slice(0, 300).replace(/[.\s]+$/, '');
      const failure = `The ${noun} at ${address} failed: ${cause}.`;
      const remedy = await remedyFor(error);
      if (!remedy) return { failure };
      wrongSetup = new InputError(`${failure} ${remedy}`);
      throw wrongSetup;
    }
  }

  return {
    address,
    call(send) {
      if (limit.activeCount + limit.pendingCount === 0) wrongSetup = undefined;
      return limit(() => attempt(send));
    },
  };
}
