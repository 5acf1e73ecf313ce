import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import { findProgram } from '../../src/temporal/embedded/program.js';
import { isRunning, writeProgram } from '../support/processes.js';
import { scratchFolder } from './support.js';

// The SDK's download is the one step that cannot be pointed elsewhere, so a script takes its place.
vi.mock('node:module', async (original) => ({
  ...(await original()),
  createRequire: () => ({ resolve: () => join(dir, 'sdk.cjs') }),
}));

const INSTALL =
  'mkdir -p "$4/bin"; echo "$@ $CONDARC" > "$4/bin/temporal"; chmod +x "$4/bin/temporal"';
const SDK_DOWNLOADS = `require('fs').writeFileSync(server.executable.downloadDir + '/temporal-sdk-1.2.3', JSON.stringify(process.env), { mode: 0o755 });
  return { teardown() {} };`;

let dir = '';
let cached = '';
let said = [];
const find = (signal?) => findProgram({ progress: (line) => said.push(line), signal });
const onPath = (name, script = '') => writeProgram(join(dir, 'bin', name), script);
const fakeSdk = (body) =>
  writeFileSync(
    join(dir, 'sdk.cjs'),
    `exports.TestWorkflowEnvironment = { async createLocal({ server }) { ${body} } };`,
  );

beforeEach(() => {
  const real = process.env;
  dir = scratchFolder();
  cached = join(dir, 'cache/holdpoint/temporal/bin/temporal');
  said = [];
  process.env = { PATH: join(dir, 'bin'), XDG_CACHE_HOME: join(dir, 'cache') };
  fakeSdk(`throw new Error('no route');`);
  return () => {
    process.env = real;
  };
});

test('TEMPORAL_CLI comes before PATH, and PATH before the cache', async () => {
  writeProgram(cached, '');
  expect(await find()).toBe(cached);
  const installed = onPath('temporal');
  expect(await find()).toBe(installed);
  process.env.TEMPORAL_CLI = writeProgram(join(dir, 'mine'), '');
  expect(await find()).toBe(process.env.TEMPORAL_CLI);
  expect(said).toEqual([]);
});

test('a wrong TEMPORAL_CLI is an error, whatever else there is', async () => {
  onPath('temporal');
  process.env.TEMPORAL_CLI = dir;
  await expect(find()).rejects.toThrow(`TEMPORAL_CLI is ${dir}, which is not a program`);
});

test("a conda client fills the cache, with the user's settings, for several at once", async () => {
  onPath('conda', INSTALL);
  process.env.CONDARC = 'my-settings';
  expect(await Promise.all([find(), find(), find()])).toEqual([cached, cached, cached]);
  expect(readFileSync(cached, 'utf8')).toContain(
    '--channel conda-forge temporalio-cli my-settings',
  );
  expect(said[0]).toContain('from conda-forge with conda');
  expect(readdirSync(join(dir, 'cache/holdpoint'))).toEqual(['temporal']);
});

test('a damaged cache is replaced', async () => {
  onPath('mamba', INSTALL);
  mkdirSync(join(cached, '..'), { recursive: true });
  expect(await find()).toBe(cached);
});

test("the SDK's download comes after conda, and gets the proxy but no key", async () => {
  onPath('micromamba', 'exit 1');
  fakeSdk(SDK_DOWNLOADS);
  Object.assign(process.env, { HTTPS_PROXY: 'http://127.0.0.1:1', MODEL_KEY: 'made-up' });
  expect(await find()).toBe(cached);
  expect(readFileSync(cached, 'utf8')).toContain('HTTPS_PROXY');
  expect(readFileSync(cached, 'utf8')).not.toContain('MODEL_KEY');
  expect(said).toHaveLength(3);
});

test('if all fail, the error says why and how to install, and nothing is cached', async () => {
  onPath('micromamba', `${INSTALL}; echo 'critical: disk full'; echo bye; exit 1`);
  await expect(find()).rejects.toThrow(
    /micromamba failed: critical: disk full\n.*no route\n.*brew install temporal/s,
  );
  expect(readdirSync(join(dir, 'cache/holdpoint'))).toEqual([]);
});

test('HOLDPOINT_NO_DOWNLOAD keeps the installers from running', async () => {
  onPath('conda', INSTALL);
  process.env.HOLDPOINT_NO_DOWNLOAD = '1';
  await expect(find()).rejects.toThrow('HOLDPOINT_NO_DOWNLOAD is set');
});

test('an interrupted install leaves no process and no files', async () => {
  const pidFile = join(dir, 'pid');
  onPath(
    'conda',
    `${INSTALL}; sleep 600 & echo $! > ${pidFile}.new; mv ${pidFile}.new ${pidFile}; wait`,
  );
  const interrupt = new AbortController();
  const finding = find(interrupt.signal);
  await expect.poll(() => existsSync(pidFile)).toBe(true);
  interrupt.abort();
  await expect(finding).rejects.toThrow('aborted');
  await expect.poll(() => isRunning(Number(readFileSync(pidFile, 'utf8')))).toBe(false);
  expect(readdirSync(join(dir, 'cache/holdpoint'))).toEqual([]);
});
