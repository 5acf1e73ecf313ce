import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { expect } from 'vitest';
import { cleanUp } from './cleanup.js';
import { CLI } from './command.js';
import { NODE_FLAGS } from './node-flags.js';
import { shellWords } from './processes.js';

export const [ENTER, DOWN, CTRL_C, CTRL_D, CTRL_U] = ['\r', '\x1b[B', '\x03', '\x04', '\x15'];

/** Runs `holdpoint` on a real pseudo-terminal, which the `script` of util-linux provides. */
export function onTerminal(args: string[], cwd: string) {
  const words = shellWords(process.execPath, ...NODE_FLAGS, CLI, ...args);
  const line = `stty cols 200 rows 50; exec ${words}`;
  const child = spawn('script', ['--quiet', '--return', '--command', line, '/dev/null'], {
    cwd,
    env: { PATH: process.env.PATH, SHELL: '/bin/sh', TERM: 'xterm' },
  });
  cleanUp(() => child.kill('SIGKILL'));
  let raw = '';
  let read = 0;
  child.stdout.setEncoding('utf8').on('data', (text) => {
    raw += text;
  });
  const screen = () => stripVTControlCharacters(raw);

  /** Waits for text that comes after what was last waited for. */
  async function shows(text: string) {
    await expect.poll(() => screen().slice(read)).toContain(text);
    read = screen().indexOf(text, read) + text.length;
  }
  return {
    code: once(child, 'close').then(([code]) => code),
    raw: () => raw,
    screen,
    shows,
    async at(text: string, ...keys: string[]) {
      await shows(text);
      child.stdin.write(keys.join(''));
    },
  };
}
