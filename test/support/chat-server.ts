import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A chat endpoint that lasts for one test. `reply` gets the material that it is asked to grade. */
export async function chatServer(reply: (material) => unknown) {
  const calls = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const material = JSON.parse(body.messages[1].content);
    calls.push({ material, schema: body.response_format.json_schema.schema });
    const message = { content: JSON.stringify(reply(material)) };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ choices: [{ message }] }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { calls, judge: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1` };
}
