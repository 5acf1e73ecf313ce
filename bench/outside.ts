import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundleBaseline, startBaseline } from './baseline.js';
import { burst, oneByOne, size } from './cycles.js';
import { embeddedServer, type Setting, startCommand, urlOf } from './holdpoint.js';
import { atLeast, atMost, inParallel, inTurn, median, milliseconds, type Row } from './measure.js';
import { scratchFolder } from './processes.js';
import { historyOf } from './server.js';

const ROUNDS = 5;
const WARM_UP = 32;

const TOKENS = { agent: randomUUID(), operator: randomUUID() };

/** An outside request and its answer, over HTTP and with authentication, against the floor's cycle. */
export async function outsideRequests(setting: Setting): Promise<Row[]> {
  const dir = writeInbox();
  const url = urlOf(await startCommand('run', { ...setting, dir }));
  const outside = { ...embeddedServer(dir), cycle: () => askAndAnswer(url) };
  const floor = await startBaseline('floor', { ...setting, bundle: await bundleBaseline() });
  const each = (measure: (cycle: () => Promise<string>) => Promise<number | number[]>) => ({
    outside: () => measure(outside.cycle),
    floor: () => measure(floor.cycle),
  });

  console.error('Outside requests');
  for (const { cycle } of [outside, floor]) await inParallel(WARM_UP, 8, cycle);
  const rate = await inTurn(ROUNDS, each(burst));
  const lone = await inTurn(ROUNDS, each(oneByOne));
  const history = await historyOf(outside, await outside.cycle());
  await Promise.all([outside.client.connection.close(), floor.stop()]);

  return [
    { what: 'One outside request', measured: milliseconds(lone.outside) },
    { what: 'One cycle: floor', measured: milliseconds(lone.floor) },
    atMost('One outside request / floor', median(lone.outside) / median(lone.floor), 1),
    { what: 'Outside requests a second', measured: median(rate.outside).toFixed(1) },
    { what: 'Cycles a second: floor', measured: median(rate.floor).toFixed(1) },
    atLeast('Outside requests a second / floor', median(rate.outside) / median(rate.floor), 1),
    { what: 'History of an outside request', measured: size(history) },
  ];
}

/** It has a deadline, so that it sets a timer as the floor does. */
function writeInbox(): string {
  const dir = scratchFolder();
  const credentials = {
    agent: { token: TOKENS.agent, may_ask: ['operator'] },
    operator: { token: TOKENS.operator },
  };
  const manifest = {
    name: 'bench',
    network: { authentication: { credentials } },
    lifecycle: { input_timeout_secs: 86_400 },
  };
  writeFileSync(join(dir, 'murmur.yaml'), JSON.stringify(manifest));
  return dir;
}

/** From the agent's request until the agent has the answer. The person answers as soon as the round is open. */
async function askAndAnswer(url: string): Promise<string> {
  const call = async (who: keyof typeof TOKENS, path: string, body?: object): Promise<Response> => {
    const response = await fetch(`${url}/api${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { authorization: `Bearer ${TOKENS[who]}`, 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response;
  };
  const requests = [{ key: 'refund', kind: 'approval', tool: 'refund', args: { euros: 40 } }];
  const asked = await call('agent', '/requests', { idempotencyKey: randomUUID(), requests });
  const { taskId } = ((await asked.json()) as { task: { taskId: string } }).task;

  const events = await call('agent', `/tasks/${taskId}/events`);
  let heard = '';
  let answered: Promise<unknown> | undefined;
  for await (const text of events.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    heard += text;
    if (!heard.includes('"input-required"')) continue;
    const responses = { refund: { action: 'approve' } };
    const reply = { roundId: 'rnd_1', responses, idempotencyKey: 'reply' };
    answered ??= call('operator', `/tasks/${taskId}/replies`, reply).then((sent) => sent.json());
  }
  await answered;
  if (heard.includes('"responses":{"refund":{"action":"approve"')) return taskId;
  throw new Error(`Expected an approval, and got ${heard}`);
}
