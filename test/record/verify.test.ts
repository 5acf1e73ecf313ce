import { createHash, generateKeyPairSync } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { CompactSign, compactVerify, createLocalJWKSet, decodeProtectedHeader } from 'jose';
import { describe, expect, test } from 'vitest';
import { fold } from '../../src/record/entry-index.js';
import { publicKeysIn, TrustedKeys } from '../../src/record/signing.js';
import { verifyLines } from '../../src/record/verify.js';
import { APPROVE, call } from '../rounds/shop.js';
import { createOffice, word } from './office.js';

// A service as the release had it: a Temporal cluster, and no database named.
const { privateKey, publicKey } = generateKeyPairSync('ed25519');
const office = await createOffice(undefined, {
  HOLDPOINT_SIGNING_KEY: privateKey.export({ type: 'pkcs8', format: 'pem' }),
  HOLDPOINT_ENCRYPTION_KEY: 'a-made-up-key-0123456789',
});
await office.start();
const [operator, customer, finance] = (['operator', 'customer', 'finance-a'] as const).map((name) =>
  office.as(name),
);
const secret = word();
const pay = async () =>
  finance.respond(await customer.play(secret, [[call('refund', { secret })]], { answer: secret }), {
    refund: APPROVE,
  });
const task = await pay();
await office.command('export', '--out', 'older.jsonl');
await pay();
await office.command('export', '--out', 'record.jsonl');

const linesOf = (file: string) =>
  office
    .read(file)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const [header, ...entries] = linesOf('record.jsonl');
const last = entries.pop();
const jwks = await (await fetch(`${office.url}/.well-known/jwks.json`)).json();
const keys = new TrustedKeys(await publicKeysIn(JSON.stringify(jwks)));
const hashOf = (value) => createHash('sha256').update(canonicalize(value)).digest('hex');

function save(name: string, lines: object[]) {
  writeFileSync(join(office.dir, name), lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  return name;
}

const problemOf = (lines: object[]) =>
  verifyLines(ReadableStream.from(lines), keys).then(
    () => 'none',
    ({ message }) => message,
  );

/** What someone who knows the format does after a change. */
function rehashed(lines) {
  let prev = '';
  return lines.map(({ content, hash: _, ...rest }, at) => {
    const link = { ...rest, seq: at + 1, digest: hashOf(content), prev };
    prev = hashOf(link);
    return { ...link, hash: prev, content };
  });
}

async function signed(lines, key = privateKey) {
  const statement = { length: lines.length, hash: lines.at(-1).hash, at: new Date().toISOString() };
  const jws = new CompactSign(Buffer.from(JSON.stringify(statement)));
  const checkpoint = await jws.setProtectedHeader(decodeProtectedHeader(last.checkpoint)).sign(key);
  return [header, ...lines, { checkpoint }];
}

const forged = (line) => ({
  ...line,
  content: { ...line.content, entry: { ...line.content.entry, actor: 'sre' } },
});

test('an export can be checked with standard tools alone, as the manual describes it', async () => {
  expect(rehashed(entries)).toEqual(entries);
  const { payload } = await compactVerify(last.checkpoint, createLocalJWKSet(jwks));
  expect(JSON.parse(Buffer.from(payload).toString())).toMatchObject({
    length: 10,
    hash: entries.at(-1).hash,
  });
  expect(jwks.keys).toMatchObject([publicKey.export({ format: 'jwk' })]);
  expect(entries.slice(0, 5).map(({ content }) => content)).toMatchObject([
    { message: expect.stringContaining(secret) },
    { entry: { request: { args: { secret } } } },
    { entry: { actor: 'finance-a', response: APPROVE } },
    { entry: { outcome: 'succeeded' } },
    { response: { text: secret } },
  ]);
});

describe('verify names the first wrong entry', () => {
  const without = ({ content: _, ...link }) => link;
  const tamperings = {
    changed: (lines, at) => lines.with(at, forged(lines[at])),
    'moved in time': (lines, at) =>
      lines.with(at, { ...lines[at], at: '2020-01-01T00:00:00.000Z' }),
    'given a field': (lines, at) => lines.with(at, { ...lines[at], note: 'approved' }),
    emptied: (lines, at) => lines.with(at, without(lines[at])),
    'passed off as erased': (lines, at) =>
      lines.with(at, { ...without(lines[at]), erasure: last.checkpoint }),
    dropped: (lines, at) => lines.toSpliced(at, 1),
    added: (lines, at) => lines.toSpliced(at, 0, { ...forged(lines[at]) }),
    'swapped with the next': (lines, at) =>
      lines.toSpliced(at, 2, lines[at + 1] ?? lines[0], lines[at]),
    'cut off with all after it': (lines, at) => lines.slice(0, at),
  };

  test.each(Object.entries(tamperings))('when one is %s', async (_, tamper) => {
    for (const at of entries.keys()) {
      expect(await problemOf([header, ...tamper(entries, at), last])).toMatch(
        new RegExp(`^Entry ${at + 1} `),
      );
    }
  });

  test('when the chain is hashed anew, grown, or signed by a stranger', async () => {
    expect(await problemOf([header, ...entries, last])).toBe('none');
    expect(await problemOf([header, ...entries])).toContain('no checkpoint follows entry 10');
    expect(await problemOf([header, ...entries, last, entries[0]])).toContain(
      'more after the checkpoint',
    );
    const rewritten = rehashed(entries.with(2, forged(entries[2])));
    expect(await problemOf([header, ...rewritten, last])).toContain('for another chain');
    expect(await problemOf([header, ...rehashed([...entries, entries[0]]), last])).toMatch(
      /^Entry 11 was added/,
    );
    const stranger = generateKeyPairSync('ed25519').privateKey;
    expect(await problemOf(await signed(rewritten, stranger))).toContain(
      'not what its signature is for',
    );
    const asPart = { ...header, span: { first: 6 } };
    expect(await problemOf([asPart, ...entries.slice(5), last])).toContain(
      'another part of the record',
    );
  });
});

test('with --since, verify finds a history that the holder of the key rewrote or cut, and signed again', async () => {
  save('rewritten.jsonl', await signed(rehashed(entries.with(2, forged(entries[2])))));
  save('cut.jsonl', await signed(entries.slice(0, 3)));
  const verify = (file: string, ...more: string[]) => office.command('verify', file, ...more);
  expect((await verify('rewritten.jsonl')).code).toBe(0);
  expect(await verify('rewritten.jsonl', '--since', 'older.jsonl')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('up to entry 5 is not the one in the older export'),
  });
  expect(await verify('cut.jsonl', '--since', 'older.jsonl')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Entry 4 is missing'),
  });
});

test('verify takes a file as it may have been saved, and only a key that it is given', async () => {
  writeFileSync(
    join(office.dir, 'saved.jsonl'),
    `\uFEFF${office.read('record.jsonl').replaceAll('\n', '\r\n\r\n')}`,
  );
  writeFileSync(join(office.dir, 'public.pem'), publicKey.export({ type: 'spki', format: 'pem' }));
  const verify = (key: string) =>
    office.command('verify', 'saved.jsonl', `--public-key=${key}`, '--since', 'older.jsonl');
  expect(await verify('public.pem')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Verified 10 entries'),
  });
  const other = generateKeyPairSync('ed25519').publicKey.export({ format: 'jwk' }).x;
  expect(await verify(other)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not one of those given'),
  });
});

test('under encryption the database holds no text, and a search covers ids and names of tools', async () => {
  const files = readdirSync(join(office.dir, '.holdpoint')).filter((name) =>
    name.startsWith('record.db'),
  );
  expect(files.map((name) => office.read(`.holdpoint/${name}`)).join()).toContain(task.id);
  expect(files.map((name) => office.read(`.holdpoint/${name}`)).join()).not.toContain(secret);
  expect(await operator.ids({ q: secret })).toEqual([]);
  expect((await operator.list({ q: `refund ${task.id.slice(9, 19)}` })).tasks).toMatchObject([
    { title: expect.stringContaining(secret) },
  ]);
});

test('with no database named, erasing is refused, and it and doctor name the variable', async () => {
  const { http, error } = await operator.api('/erasures', { taskIds: [task.id] });
  expect([http, error.message]).toEqual([409, expect.stringContaining('HOLDPOINT_DATABASE_URL')]);
  expect((await office.command('doctor')).stdout).toMatch(
    /warning +record +HOLDPOINT_DATABASE_URL is not set/,
  );
});

test('with no database named, an image stays in its message, and other files are refused by the name of the variable', async () => {
  const chat = office.provider.script([{ calls: [call('hoard')] }, { text: 'Seen.' }]);
  const image = { raw: btoa('an image'), mediaType: 'image/png' };
  await customer.send([{ text: chat.cue }, image]);
  expect(JSON.stringify(chat.requests[0].body)).toContain(image.raw);
  expect(chat.requests[1].results[0].text).toContain('HOLDPOINT_DATABASE_URL');
  const { error } = await customer.api('/files?name=a.json', {});
  expect(error.message).toContain('HOLDPOINT_DATABASE_URL');
});

test('any part of a text is found in it, in either letter case and either form of its accents', () => {
  const letters = fc.array(fc.string({ unit: 'grapheme-composite', minLength: 1, maxLength: 1 }), {
    maxLength: 12,
  });
  const typings = [
    (text) => text,
    (text) => text.toUpperCase(),
    (text) => text.toLowerCase(),
    (text) => text.normalize('NFD'),
  ];
  fc.assert(
    fc.property(letters, fc.nat(), fc.constantFrom(...typings), (text, cut, type) => {
      const part = text.slice(cut % (text.length + 1)).join('');
      expect(fold(text.join(''))).toContain(fold(type(part)));
    }),
    { seed: 1, numRuns: 2000 },
  );
});
