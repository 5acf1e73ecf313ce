/** A rejection that nothing handles fails the whole run, so work that is cut short may leave none. */

import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { browserTest, visit } from '../inbox/browser.js';
import { gate } from './gate.js';
import { passOn, serve } from './http.js';
import { closedPort } from './ports.js';

/** Wraps a handler that is bound to fail. The test ends once it has, and nothing may be unhandled. */
function cutShort(handler: (...args) => Promise<unknown>) {
  const [begun, failed] = [gate(), gate()];
  const unhandled = [];
  const hear = (reason) => unhandled.push(reason);
  process.on('unhandledRejection', hear);
  onTestFinished(async () => {
    await failed.opened;
    await setImmediate();
    process.off('unhandledRejection', hear);
    expect(unhandled).toEqual([]);
  });
  function handle(...args) {
    begun.open();
    return handler(...args).catch((error) => {
      failed.open();
      throw error;
    });
  }
  return { handle, begun: begun.opened };
}

test('a caller may die halfway through what it sends to a fake', async () => {
  const { handle, begun } = cutShort(text);
  const caller = request(await serve(handle), { method: 'POST' }).on('error', () => {});
  caller.write('{"half":');
  await begun;
  caller.destroy();
});

test('a proxy whose target has gone hangs up', async () => {
  const gone = `http://127.0.0.1:${await closedPort()}`;
  const { handle } = cutShort((request, response) => passOn(request, response, gone));
  await expect(fetch(await serve(handle))).rejects.toThrow('fetch failed');
});

browserTest('a test may end while a request of its page is being intercepted', async () => {
  const closed = gate();
  const { handle, begun } = cutShort(async (route) => {
    const answer = await route.fetch();
    await closed.opened;
    await answer.json();
  });
  const page = await visit(await serve((_, response) => response.end('{}')));
  page.context().on('close', closed.open);
  await page.route('**/list', handle);
  await page.evaluate(() => void fetch('/list').catch(() => {}));
  await begun;
});
