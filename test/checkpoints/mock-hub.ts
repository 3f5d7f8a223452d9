import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

export const COMMIT = 'a'.repeat(40);
export const WEIGHTS = Buffer.from(Uint8Array.from({ length: 200_000 }, (_, i) => (i * i) % 251));
export const WEIGHTS_HASH = createHash('sha256').update(WEIGHTS).digest('hex');
export const CONFIG = 'hello\n';
/** From `git hash-object`. */
export const CONFIG_HASH = 'ce013625030ba8dba906f756967f9e9ca394464a';

export type Handler = (request: IncomingMessage, response: ServerResponse) => void;

/** A hub on the loopback interface that, like the real one, redirects large files to storage at another origin. */
export class MockHub {
  url = '';
  /** The commit that `main` points to. */
  head = COMMIT;
  readonly requests: { host: 'hub' | 'storage'; method?: string; range?: string; authorization?: string }[] = [];
  /** Each of these answers one request to the storage, in turn. */
  readonly storageFaults: Handler[] = [];
  /** Answers in the hub's place. */
  override?: Handler;
  #storageUrl = '';
  readonly #servers: Server[] = [];

  async start(): Promise<this> {
    this.url = await this.#listen('hub', (request, response) => (this.override ?? this.answer)(request, response));
    this.#storageUrl = await this.#listen('storage', (request, response) => {
      const fault = this.storageFaults.shift();
      if (fault) return fault(request, response);
      const start = Number(request.headers.range?.match(/\d+/)?.[0] ?? 0);
      response.writeHead(start > 0 ? 206 : 200, { etag: '"storage"' }).end(WEIGHTS.subarray(start));
    });
    return this;
  }

  stop(): void {
    for (const server of this.#servers) server.close().closeAllConnections();
  }

  readonly answer: Handler = (request, response) => {
    const [, revision, file] = request.url?.match(/resolve\/([^/]+)\/(.+)/) ?? [];
    response.setHeader('x-repo-commit', revision === 'main' ? this.head : revision);
    if (file.endsWith('model.safetensors')) {
      const linked = { 'x-linked-etag': `"${WEIGHTS_HASH}"`, 'x-linked-size': WEIGHTS.length };
      response.writeHead(302, { ...linked, location: `${this.#storageUrl}/blob` }).end();
    } else if (file === 'config.json') {
      response.writeHead(307, { 'x-linked-etag': `"${CONFIG_HASH}"`, 'content-length': 0, location: 'moved' }).end();
    } else if (file === 'moved') {
      response.writeHead(200, { 'content-length': CONFIG.length }).end(CONFIG);
    } else {
      response.writeHead(404, { 'x-error-code': 'EntryNotFound' }).end();
    }
  };

  async #listen(host: 'hub' | 'storage', handler: Handler): Promise<string> {
    const server = createServer((request, response) => {
      const { range, authorization } = request.headers;
      this.requests.push({ host, method: request.method, range, authorization });
      handler(request, response);
    });
    this.#servers.push(server);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }
}
