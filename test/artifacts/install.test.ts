import { appendFile, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/agent.js';
import { component, pack } from './pack.js';
import { createProject, sha256 } from './project.js';

const echo = await component('echo');
const tool = (name: string, version = '1.0.0', more = {}) => pack(echo, { name, version, ...more });
const declaring = (...artifacts: object[]) => ({ artifacts });
const empty = (count: number) =>
  Array.from({ length: count }, (_, n) => ({ tag: `build-${n}`, assets: {} }));

test('built-in artifacts need no network and leave no file', async () => {
  const project = await createProject({});
  const before = await project.snapshot();
  expect((await project.install()).stdout).toContain('nothing to download');
  expect((await project.install('murmur/tool-request-input@0.7.0')).stdout).toContain('built in');
  expect(project.github.requests).toEqual([]);
  expect(await project.snapshot()).toEqual(before);
});

test("the manifest's tools are found across pages and redirects, and a token goes to its own repository alone", async () => {
  const [lint, editor] = [tool('lint', '1.10'), tool('murmur-tool-editor', '0.3.0')];
  const project = await createProject({
    repositories: {
      'acme/public': { releases: empty(101), linksElsewhere: true, token: 'first-token' },
      'acme/old': { movedTo: 'acme/tools' },
      'acme/tools': {
        token: 'second-token',
        releases: [...empty(120), { tag: 'autumn', assets: { 'lint-1.10.mur.zip': lint } }],
      },
      'murmur-nexus/default-artifacts': {
        releases: [{ tag: 'v9', assets: { 'murmur-tool-editor-0.3.0.mur.zip': editor } }],
      },
    },
    manifest: declaring({ name: 'acme/lint', version: '1.10' }, { name: 'murmur/tool-editor' }),
    env: { ACME_TOKEN: 'second-token', MODEL_KEY: undefined },
  });
  await writeFiles(project.home, {
    '.murmur/config.yaml': `\uFEFFinference: { provider: anthropic }\r\nregistry:\r\n  sources:\r\n    - { repo: acme/public, token: first-token }\r\n    - repo: acme/old # renamed\r\n      type: GitHub\r\n      token: "\${ACME_TOKEN}"\r\n`,
  });

  const first = await project.install();
  expect(first, first.stderr).toMatchObject({ code: 0 });
  expect(first.stderr).toContain('Downloading lint-1.10.mur.zip');
  expect(await project.pins()).toEqual([
    {
      name: 'acme/lint',
      version: '1.10',
      sha256: sha256(lint),
      from: { repository: 'acme/old', tag: 'autumn', asset: 'lint-1.10.mur.zip' },
    },
    expect.objectContaining({ name: 'murmur/tool-editor', version: '0.3.0' }),
  ]);
  const seen = project.github.requests.map(
    ({ host, path, token }) => `${host === 'api' ? path.split('/')[5] : host} ${token}`,
  );
  expect(new Set(seen)).toEqual(
    new Set([
      'public first-token',
      'old second-token',
      'tools second-token',
      'default-artifacts undefined',
      'files undefined',
    ]),
  );

  const installed = await project.snapshot();
  project.github.requests.length = 0;
  expect((await project.install()).stdout).toContain('acme/lint: 1.10 is already installed');
  expect(project.github.requests).toEqual([]);
  expect(await project.snapshot()).toEqual(installed);
});

test('a pin outlasts newer releases and a lost store, and refuses other bytes until --force', async () => {
  const file = 'lint-1.0.0-linux-x86_64.mur.zip';
  const old = { tag: 'v1.0.0', assets: { [file]: tool('lint') } };
  const releases = [old];
  const project = await createProject({ repositories: { 'acme/tools': { releases } } });
  const loseStore = () => rm(join(project.dir, '.holdpoint'), { recursive: true });
  expect((await project.install('acme/lint')).stdout).toContain(
    'add under artifacts: - { name: acme/lint, version: "1.0.0" }',
  );
  await project.writeManifest(declaring({ name: 'acme/lint' }));
  const pins = await project.pins();

  releases.unshift(
    { tag: 'v3', prerelease: true, assets: { 'lint-3.0.0.mur.zip': tool('lint', '3.0.0') } },
    { tag: 'v2', assets: { 'lint-2.0.0.mur.zip': tool('lint', '2.0.0') } },
  );
  // A file for every platform would be preferred, if none were pinned.
  old.assets['lint-1.0.0.mur.zip'] = tool('lint', '1.0.0', { description: 'A twin.' });
  await loseStore();
  expect((await project.install()).code).toBe(0);
  expect(await project.pins()).toEqual(pins);

  old.assets[file] = tool('lint', '1.0.0', { description: 'Replaced.' });
  await loseStore();
  const before = await project.snapshot();
  expect(await project.install()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`holdpoint.lock pins ${pins[0].sha256}`),
  });
  expect(await project.snapshot()).toEqual(before);
  expect((await project.install('--force')).code).toBe(0);
  expect((await project.pins())[0].sha256).toBe(sha256(old.assets[file]));

  expect((await project.install('acme/lint@latest')).stdout).toContain('2.0.0 installed');
});

test('a whole release gives its tools, says why the rest are left, and is then known offline', async () => {
  const assets = {
    'notes.txt': Buffer.from('Notes.'),
    'lint-1.0.0.mur.zip': tool('lint'),
    'audit-1.0.0.mur.zip': tool('audit', '1.0.0', { runtime: 'hook' }),
  };
  const project = await createProject({
    repositories: { 'acme/tools': { token: 'made-up', releases: [{ tag: 'tools/v1', assets }] } },
    sources: [],
    env: { GITHUB_TOKEN: 'made-up' },
  });
  const { code, stderr } = await project.install('github:acme/tools@tools/v1');
  expect(stderr).toContain('Not installed: audit-1.0.0.mur.zip is a WASM hook');
  expect(code).toBe(0);
  expect((await project.pins()).map(({ name }) => name)).toEqual(['acme/lint']);

  project.github.requests.length = 0;
  expect((await project.install('github:acme/tools@tools/v1')).stdout).toContain('already');
  expect(project.github.requests).toEqual([]);
});

test('a bad download or archive is refused, and nothing of that install is kept', async () => {
  const good = tool('bad');
  const flipped = Buffer.from(good).fill(0, 50, 51);
  const manifest = { name: 'bad' };
  const cases = [
    [{ bytes: good, cutAt: 100 }, /cut short, at \d+ of \d+ bytes/],
    [{ bytes: good, served: good.subarray(0, 100) }, /cut short, at 100 of/],
    [{ bytes: good, served: flipped }, /SHA-256 checksum that GitHub lists/],
    [pack(echo, manifest, { 'a/../../x': '' }), /entry "a\/..\/..\/x" points outside/],
    [pack(echo, manifest, { x: Buffer.alloc(2 ** 28) }), /more than the limit of 256 MiB/],
    [tool('other'), /holds other 1.0.0, not acme\/bad/],
    [pack(await component('shell'), manifest), /imports murmur:shell\/execute@0.1.0.*as a module/],
  ];
  const assets = { 'fresh-1.0.0.mur.zip': tool('fresh'), 'lint-1.0.0.mur.zip': tool('lint') };
  const project = await createProject({
    repositories: { 'acme/tools': { releases: [{ tag: 'v1', assets }] } },
  });
  expect((await project.install('acme/lint')).code).toBe(0);

  for (const [index, [asset, message]] of cases.entries()) {
    const others = index === 0 ? [{ name: 'acme/fresh' }] : [];
    await project.writeManifest(declaring(...others, { name: 'acme/bad' }));
    assets['bad-1.0.0.mur.zip'] = asset;
    const before = await project.snapshot();
    expect(await project.install()).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
    expect(await project.snapshot()).toEqual(before);
  }
});

test('run refuses a tool that is missing or differs, and install mends it', async () => {
  const lint = tool('lint');
  const project = await createProject({ manifest: declaring({ name: 'acme/lint' }) });
  const refusal = async () => {
    const { code, stderr } = await project.command('run');
    expect(code).toBe(1);
    return /^holdpoint: murmur.yaml:\d+: acme\/lint (.*)\. Run `holdpoint install`\.\n$/.exec(
      stderr,
    )?.[1];
  };
  expect(await refusal()).toBe('is not installed');

  await writeFile(join(project.dir, 'lint.mur.zip'), lint);
  expect((await project.install('lint.mur.zip')).stdout).toBe(
    'acme/lint: 1.0.0 installed from lint.mur.zip\n',
  );
  const stored = join(project.dir, '.holdpoint/artifacts', sha256(lint));
  await appendFile(`${stored}.mur.zip`, 'more');
  expect(await refusal()).toBe('differs from the SHA-256 checksum that holdpoint.lock pins');
  expect((await project.install()).code).toBe(0);
  expect(await readFile(`${stored}.mur.zip`)).toEqual(lint);

  await writeFile(`${stored}.build`, (await readFile(`${stored}.build`)).fill(0, 900, 910));
  expect(await refusal()).toContain('is damaged');
  await project.writeManifest(declaring({ name: 'acme/lint', version: '2.0.0' }));
  expect(await refusal()).toBe('is wanted at 2.0.0, but holdpoint.lock pins 1.0.0');
  await writeFile(join(project.dir, 'holdpoint.lock'), 'lock_version: 2');
  expect((await project.install()).stderr).toContain('reads up to 1. Upgrade it.');
  expect(project.github.requests).toEqual([]);
});

test("GitHub's refusals are explained, and no token is printed", async () => {
  const spent = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1800000000' };
  const project = await createProject({
    repositories: {
      'acme/tools': { releases: empty(1) },
      'acme/private': { token: 'right-token' },
      'acme/spent': { fault: { status: 403, headers: spent, message: 'API rate limit exceeded' } },
      'acme/busy': { fault: { status: 429, headers: { 'retry-after': '90' }, message: 'Slow.' } },
      'acme/broken': { fault: { status: 502, message: 'Server \u001b[2J Error' } },
    },
    sources: [{ repo: 'acme/tools' }, { repo: 'stale/tools', token: 'expired-token' }],
  });
  const cases = {
    'github:acme/private@v1': /acme\/private does not exist, or is private. No token.*GITHUB_TOKEN/,
    'github:acme/spent@v1': /rate limit.*after 2027-01-15T08:00:00.000Z. A token raises/,
    'github:acme/busy@v1': /rate limit.*in 90 s/,
    'github:acme/broken@v1': /HTTP 502 for acme\/broken \(Server \[2J Error\)/,
    'github:acme/tools@v1': /no release with the tag v1. Its newest is build-0/,
    'acme/lint@1.0.0': /No release of acme\/tools has lint-1.0.0.mur.zip/,
    'stale/lint': /does not accept the token in ~\/.murmur\/config.yaml/,
    'other/lint': /other\/lint has no source. Add "- repo: other\/REPO"/,
  };
  await Promise.all(
    Object.entries(cases).map(async ([reference, message]) => {
      const { code, stderr } = await project.install(reference);
      expect(stderr).toMatch(message);
      expect(stderr).not.toMatch(/expired-token|\n\s+at /);
      expect(code).toBe(1);
    }),
  );
});
