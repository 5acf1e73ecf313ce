/** A rejection that nothing handles fails the whole run, so work that is cut short may leave none. */

import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { browserTest, visit } from '../inbox/browser.js';
import { gate } from './gate.js';
import { passOn, serve } from './http.js';
import { closedPort } from './ports.js';

/** The test ends no sooner than `until`, and by then just these rejections must be unhandled. */
function expectUnhandled(expected: Error[], until?: Promise<void>) {
  const unhandled = [];
  const hear = (reason) => unhandled.push(reason);
  process.on('unhandledRejection', hear);
  onTestFinished(async () => {
    await until;
    await setImmediate();
    process.off('unhandledRejection', hear);
    expect(unhandled).toEqual(expected);
  });
}

/** Wraps a handler that is bound to fail. The test ends once it has. */
function cutShort(handler: (...args) => Promise<unknown>, unhandled: Error[] = []) {
  const [begun, failed] = [gate(), gate()];
  expectUnhandled(unhandled, failed.opened);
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

test("a fake's own fault is not hidden because its caller has gone", async () => {
  const fault = new Error('The fake is wrong.');
  const { handle, begun } = cutShort(
    (_, response) => once(response, 'close').then(() => Promise.reject(fault)),
    [fault],
  );
  const caller = request(await serve(handle)).on('error', () => {});
  caller.end();
  await begun;
  caller.destroy();
});

test('a proxy whose target has gone hangs up', async () => {
  const gone = `http://127.0.0.1:${await closedPort()}`;
  expectUnhandled([]);
  const proxy = await serve((request, response) => passOn(request, response, gone));
  await expect(fetch(proxy)).rejects.toThrow('fetch failed');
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
