import { lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf, UserError } from '../core/errors.js';
import { listed } from '../core/text.js';
import { IGNORED, STARTERS, type Starter } from './starter.js';

const SCHEMA = new URL('../../murmur.schema.json', import.meta.url);
const CLI = new URL('./main.js', import.meta.url);

/** Writes the whole project or, if any of its files is there, none of it. */
export function init(folder: string, { template }: { template: keyof typeof STARTERS }): void {
  const dir = resolve(folder);
  const installed = installedSchema(dir);
  const { files, steps }: Starter = STARTERS[template]({
    name: nameFor(dir),
    path: join(dir, 'murmur.yaml'),
    // Anywhere else, npx would fetch a package of that name from the registry.
    holdpoint: installed ? 'npx holdpoint' : 'holdpoint',
    cli: fileURLToPath(CLI),
  });
  files['murmur.yaml'] =
    `# yaml-language-server: $schema=${installed ?? SCHEMA.href}\n${files['murmur.yaml']}`;
  const lines: string[] = [];
  try {
    mkdirSync(dir, { recursive: true });
    const exists = (name: string): unknown => lstatSync(join(dir, name), { throwIfNoEntry: false });
    const taken = Object.keys(files).filter(exists);
    if (taken.length > 0) {
      throw new UserError(
        `${dir} already has ${listed(taken, 'and')}, so nothing was written. Name a new folder: holdpoint init my-agent`,
      );
    }
    if (exists('.gitignore'))
      lines.push(...adviceOn(readFileSync(join(dir, '.gitignore'), 'utf8')));
    else files['.gitignore'] = `${IGNORED.join('\n')}\n`;
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(dir, name)), { recursive: true });
      writeFileSync(join(dir, name), text, { flag: 'wx' });
    }
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`Cannot write to ${dir}: ${messageOf(error)}. Name another folder.`);
  }

  const there = relative('.', dir) ? `In ${folder}, start` : 'Start';
  console.log(`${[`Wrote ${listed(Object.keys(files), 'and')}.`, ...lines].join('\n')}

${there} ${steps}`);
}

/** Where the project has installed the package, a path to the schema that holds on other machines too. */
function installedSchema(dir: string): string | undefined {
  const path = relative(dir, fileURLToPath(SCHEMA)).replaceAll(sep, '/');
  return /^(\.\.\/)*node_modules\//.test(path) ? path : undefined;
}

function nameFor(dir: string): string {
  const words = basename(dir)
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z\d]+/g);
  return words?.join('-').slice(0, 100) ?? 'my-agent';
}

function adviceOn(gitignore: string): string[] {
  const present = gitignore.split('\n').map((line) => line.trim().replace(/^\/|\/$/g, ''));
  const missing = IGNORED.filter((pattern) => !present.includes(pattern.replace(/\/$/, '')));
  if (missing.length === 0) return [];
  return [`Your .gitignore was left as it is. Add ${listed(missing, 'and')} to it.`];
}
