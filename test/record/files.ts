import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { APPROVE, call } from '../rounds/shop.js';
import { roundOf } from '../support/a2a.js';
import { rawHistory, temporalClient } from '../support/temporal.js';
import { type createDatabase, type createOffice, word } from './office.js';

const idOf = (bytes) => createHash('sha256').update(bytes).digest('hex');
const base64 = (bytes) => Buffer.from(bytes).toString('base64');

/** Files in and out, on a service that runs. */
export function testFiles(
  office: Awaited<ReturnType<typeof createOffice>>,
  database: Awaited<ReturnType<typeof createDatabase>>,
) {
  const [operator, customer, stranger, finance] = (
    ['operator', 'customer', 'other-customer', 'finance-a'] as const
  ).map((name) => office.as(name));
  const temporal = temporalClient();
  const fetchAs = (name: string, url: string, init = {}) =>
    fetch(new URL(url, office.url), {
      ...init,
      headers: { authorization: `Bearer ${name}-token`, ...init.headers },
    });
  const post = (name: string, body, headers = {}, as = 'customer') =>
    fetchAs(as, `/api/files?${new URLSearchParams({ name })}`, {
      method: 'POST',
      body: Buffer.from(body),
      headers,
    });
  const upload = async (...what) => (await post(...what)).json();
  const open = (as: string, taskId: string, { id }) =>
    fetchAs(as, `/api/tasks/${taskId}/files/${id}`);

  async function start(files: object[], turns: object[][] = [], caller = customer) {
    const chat = office.provider.script([...turns.map((calls) => ({ calls })), { text: 'Done.' }]);
    const { task, error } = await caller.api('/tasks', {
      text: chat.cue,
      files,
      idempotencyKey: randomUUID(),
    });
    return { id: task?.taskId, chat, error };
  }

  describe('files', () => {
    test('reach the model and the tools, show beside a request, and come back as artifacts, with none in history', async () => {
      const [row, page] = [word(), word()];
      const csv = `\uFEFFitem;euros\r\n${row};40\r\n`;
      const pdf = Buffer.concat([Buffer.from(`%PDF-1.7 ${page}`), randomBytes(3 << 20)]);
      const files = [
        await upload('Lines.CSV', csv, { 'content-type': 'application/vnd.ms-excel' }),
        await upload('invoice.pdf', pdf),
        await upload('scan.zip', 'PK', { 'content-type': 'application/zip' }),
      ];
      expect(files[0]).toEqual({
        id: idOf(csv),
        name: 'Lines.CSV',
        mediaType: 'text/csv',
        size: 29,
      });
      const task = await start(files, [[call('book')]]);
      const waiting = await customer.reaches(task, 'INPUT_REQUIRED');

      const [asked] = task.chat.requests;
      expect(asked.userTexts.join()).toContain(`(text/csv, 29 bytes):\nitem;euros\r\n${row};40`);
      expect(asked.userTexts.join()).toContain('"scan.zip" (application/zip, 2 bytes) is attached');
      expect(JSON.stringify(asked.body)).toContain(base64(pdf));
      expect(roundOf(waiting).requests[0].preview).toMatchObject({
        text: 'invoice.pdf',
        file: files[1],
      });
      const shown = await open('finance-a', task.id, files[1]);
      expect([shown.headers.get('content-type'), idOf(await shown.bytes())]).toEqual([
        'application/pdf',
        files[1].id,
      ]);

      const done = await finance.respond(waiting, { book: APPROVE });
      const [response, booked] = done.artifacts;
      expect([response.name, booked]).toMatchObject([
        'response',
        { name: 'booked.csv', parts: [{ mediaType: 'text/csv' }] },
      ]);
      expect((await customer.get(task.id, 0)).artifacts).toEqual(done.artifacts);
      expect(booked.parts[0].url.startsWith(office.url)).toBe(true);
      expect(await (await fetchAs('customer', booked.parts[0].url)).text()).toBe(
        `BOOKED\nitem;euros\r\n${row};40\r\n`,
      );
      expect((await operator.api(`/tasks/${task.id}`)).trail).toContainEqual(
        expect.objectContaining({
          type: 'file.added',
          file: expect.objectContaining({ tool: 'book' }),
        }),
      );
      expect(await operator.ids({ q: 'booked.csv lines.csv' })).toEqual([task.id]);

      const history = await rawHistory(temporal, task.id);
      expect(history).not.toMatch(new RegExp(`${row}|${page}`));
      expect(history.length).toBeLessThan(100_000);
    });

    test('are for those who see their task, and to know a hash is not enough', async () => {
      const file = await upload('private.txt', word());
      const task = await start([file]);
      const others = await stranger.play('Nothing.');
      expect((await open('customer', task.id, file)).status).toBe(200);
      expect((await open('auditor', task.id, file)).status).toBe(200);
      expect((await open('other-customer', task.id, file)).status).toBe(404);
      expect((await open('finance-a', task.id, file)).status).toBe(404);
      expect((await open('other-customer', others.id, file)).status).toBe(404);
      expect((await start([file], [], stranger)).error.message).toContain(
        'not one that you uploaded',
      );
    });

    test.each([
      ['drawing.svg', '<svg onload="alert(1)"/>', 'drawing.svg'],
      ['page.html', '<script>alert(1)</script>', 'page.html'],
      ['../../a "b"\r\nset-cookie: c;.bin', '', '_._.._a%20_b___set-cookie_%20c%3B.bin'],
    ])('%j is downloaded and never run, and its name stays text', async (name, content, saved) => {
      const file = await upload(name, content);
      const task = await start([file]);
      const response = await open('customer', task.id, file);
      expect(Object.fromEntries(response.headers)).toMatchObject({
        'content-type': 'application/octet-stream',
        'content-disposition': `attachment; filename*=UTF-8''${saved}`,
        'content-security-policy': expect.stringContaining('sandbox'),
        'x-content-type-options': 'nosniff',
      });
      expect(await response.text()).toBe(content);
      expect((await customer.api(`/tasks/${task.id}`)).files).toMatchObject([{ name }]);
    });

    test('that come inline over A2A go to the record, and read back as they came', async () => {
      const image = { raw: base64(word().repeat(20)), mediaType: 'image/png' };
      const notes = {
        raw: base64('Pay twice a year.'),
        mediaType: 'text/plain',
        filename: 'notes.txt',
      };
      const chat = office.provider.script([{ text: 'Seen.' }]);
      const task = await customer.send([{ text: chat.cue }, image, notes], { historyLength: 9 });
      expect(task.history[0].parts.slice(1)).toEqual([image, notes]);
      expect(task.artifacts).toHaveLength(1);
      expect(JSON.stringify(chat.requests[0].body)).toContain(image.raw);
      expect(chat.requests[0].userTexts.join()).toContain('Pay twice a year.');
      expect(await rawHistory(temporal, task.id)).not.toContain(image.raw);
    });

    test("of an MCP tool are the task's, for those who may read the transcript", async () => {
      const task = await customer.play('Print it.', [[call('label_print', { id: 'a' })]]);
      const { trail } = await operator.api(`/tasks/${task.id}`);
      const { file } = trail.find(({ type }) => type === 'file.added');
      expect(file).toMatchObject({ name: 'image.png', tool: 'label_print', size: 3 });
      expect((await open('operator', task.id, file)).status).toBe(200);
      expect((await open('customer', task.id, file)).status).toBe(404);
      expect(JSON.stringify([task, await customer.api(`/tasks/${task.id}`)])).not.toContain(
        'image.png',
      );
      expect(await customer.ids({ q: 'image.png' })).toEqual([]);
    });

    test('are refused past their limits, to a caller and to a tool', async () => {
      const tooLarge = await post('large.bin', Buffer.alloc((20 << 20) + 1)).catch(() => undefined);
      // The refusal may close the connection before the client has sent all of it.
      if (tooLarge) expect((await tooLarge.json()).error.message).toContain('limited to 20 MiB');
      expect(
        (await post('form.txt', '--x', { 'content-type': 'multipart/form-data; boundary=x' }))
          .status,
      ).toBe(400);

      const task = await start([], [[call('hoard')]]);
      await customer.reaches(task, 'COMPLETED');
      expect(task.chat.requests[1].results[0].text).toMatch(
        /A file is limited to 20 MiB.*limited to 200 files/s,
      );
      expect((await customer.api(`/tasks/${task.id}`)).files).toHaveLength(200);
    });

    test('go with a retry, and erasing a task takes its retry and their files, but not those of another task', async () => {
      const [secret, common] = [word(), word()];
      const files = [await upload('secret.txt', secret), await upload('terms.txt', common)];
      const other = await start([files[1]]);
      const chat = office.provider.script(({ attempt }) =>
        attempt === 0 ? { error: { status: 400, message: 'No.' } } : { text: 'Read.' },
      );
      const { task } = await customer.api('/tasks', { text: chat.cue, files, idempotencyKey: 'a' });
      await customer.reaches({ id: task.taskId }, 'FAILED');
      const { taskId: retry } = (
        await customer.api(`/tasks/${task.taskId}/retry`, { idempotencyKey: 'a' })
      ).task;
      await customer.reaches({ id: retry }, 'COMPLETED');
      expect(chat.requests[1].userTexts.join()).toContain(secret);
      expect(await (await open('customer', retry, files[0])).text()).toBe(secret);

      const stored = new RegExp(`${secret}|${Buffer.from(secret).toString('hex')}|secret\\.txt`);
      expect(await database.everything()).toMatch(stored);
      expect((await operator.api('/erasures', { taskIds: [task.taskId] })).erased).toEqual([
        retry,
        task.taskId,
      ]);
      expect(await database.everything()).not.toMatch(stored);
      expect(await (await open('customer', other.id, files[1])).text()).toBe(common);
    });
  });
}
