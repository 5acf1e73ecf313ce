import { createHash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { parse, stringify } from 'yaml';
import { type AgentOptions, createAgent, scratchFolder, writeFiles } from '../support/agent.js';
import { type FakeRepository, startGitHub } from './fake-github.js';

export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

interface ProjectOptions extends AgentOptions {
  repositories?: Record<string, FakeRepository>;
  /** `registry.sources`. By default, every repository with no token. */
  sources?: object[];
}

/** An agent's folder, with a home folder and a GitHub of its own. */
export async function createProject({ repositories = {}, sources, ...options }: ProjectOptions) {
  const github = await startGitHub(repositories);
  const home = await scratchFolder();
  const registry = { sources: sources ?? Object.keys(repositories).map((repo) => ({ repo })) };
  await writeFiles(home, { '.murmur/config.yaml': stringify({ registry }) });
  const env = { HOME: home, GITHUB_API_URL: github.url, ...options.env };
  const agent = await createAgent({ ...options, env });
  return Object.assign(agent, {
    github,
    home,
    install: (...args: string[]) => agent.command('install', ...args),
    pins: async () => parse(await readFile(join(agent.dir, 'holdpoint.lock'), 'utf8')).artifacts,
    /** The checksum of every file in the folder. */
    async snapshot() {
      const entries = await readdir(agent.dir, { recursive: true, withFileTypes: true });
      const sums = {};
      for (const entry of entries) {
        const path = join(entry.parentPath, entry.name);
        sums[relative(agent.dir, path)] = entry.isFile() && sha256(await readFile(path));
      }
      return sums;
    },
  });
}
