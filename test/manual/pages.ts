/** The manual's pages, read as far as the tests need. */

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const ROOT = join(import.meta.dirname, '../..');

const pagesIn = (folder: string) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.md') && !/node_modules|\.holdpoint/.test(path))
    .map((path) => join(folder, path));

export const PAGES = ['README.md', 'CONTRIBUTING.md', ...pagesIn('docs'), ...pagesIn('examples')];

const FENCED = /^( *)```(\w*)\n(.*?)^\1```$/gms;

const read = (page: string) => readFileSync(join(ROOT, page), 'utf8');

export const proseOf = (page: string) => read(page).replace(FENCED, '');

/** `file` is the name that a block gives itself, in a comment on its first line. */
export function blocksOf(page: string) {
  return [...read(page).matchAll(FENCED)].map(([, indent, language, body]) => {
    const text = body.replace(new RegExp(`^${indent}`, 'gm'), '');
    return { language, text, file: /^(?:#|\/\/) (\S+\.\w+)\n/.exec(text)?.[1] };
  });
}
