#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { LIMITS } from '../core/limits.js';
import { addClientCommands } from './client/commands.js';
import { exitWith } from './client/exit.js';
import { report } from './service.js';

const { version, description } = createRequire(import.meta.url)('../../../package.json');

const program = new Command('holdpoint')
  .description(description)
  .version(version)
  .showHelpAfterError('(add --help for usage)');

const manifest = new Option('-m, --manifest <file>', "the agent's manifest").default('murmur.yaml');
const port = new Option(
  '-p, --port <number>',
  'the port to serve on (default: network.internal_port, or any free one)',
).argParser(parsePort);
const bind = new Option('--bind <address>', 'the address to serve on').default('127.0.0.1');

// Each command is imported when it is called, so that none pays for another's libraries.

program.commandsGroup('Build and serve an agent:');

program
  .command('init')
  .description('write a starter project, which runs with no key')
  .argument('[folder]', 'where to write it', '.')
  .addOption(
    new Option('-t, --template <name>', 'an agent, an inbox for agents elsewhere, or an MCP gate')
      .choices(['agent', 'inbox', 'gate'])
      .default('agent'),
  )
  .action(async (folder, options) => (await import('./init.js')).init(folder, options));

program
  .command('doctor')
  .description('check the manifest, keys and Temporal, and list each tool with its gate')
  .addOption(manifest)
  .option('--json', 'print JSON alone')
  .action(async (options) => (await import('./doctor.js')).doctor(options));

program
  .command('run')
  .description('serve the agent: worker, gateway, and embedded Temporal unless one is configured')
  .addOption(manifest)
  .addOption(port)
  .addOption(bind)
  .action(async (options) => (await import('./serve.js')).run(options));

program
  .command('worker')
  .description("run the agent's tasks, against a configured Temporal")
  .addOption(manifest)
  .option('--agent <name>', 'run only this agent; may be repeated (default: all)', collect)
  .option('-p, --port <number>', 'serve /healthz, /readyz and /metrics on this port', parsePort)
  .addOption(bind)
  .action(async (options) => (await import('./serve.js')).worker(options));

program
  .command('gateway')
  .description("serve the agent's API, against a configured Temporal")
  .addOption(manifest)
  .addOption(port)
  .addOption(bind)
  .action(async (options) => (await import('./serve.js')).gateway(options));

program
  .command('install')
  .description('fetch the artifacts that the manifest declares, or the one that is named')
  .argument('[reference]', 'owner/name[@version], github:owner/repo@tag, or a .mur.zip file')
  .addOption(manifest)
  .option('--force', 'accept other bytes than the lock file pins for the same version')
  .action(async (reference, options) => (await import('./install.js')).install(reference, options));

program
  .command('token')
  .description("print a credential's token")
  .argument('<name>', 'a credential of the manifest, or operator')
  .addOption(manifest)
  .action(async (name, options) => (await import('./token.js')).token(name, options));

program
  .command('mcp')
  .description('serve the MCP gate on stdio, for a client that starts its servers itself')
  .addOption(new Option('--as <credential>', "one of this folder's credentials").conflicts('url'))
  .option('--agent <name>', "which of the service's agents (default: its own)")
  .option('--hold <seconds>', 'how long a call is held, at most and by default 50', parseHold)
  .option('--url <url>', "a service's address, in place of this folder's (env: HOLDPOINT_URL)")
  .addOption(new Option('--token <token>', 'a token for it (env: HOLDPOINT_TOKEN)').conflicts('as'))
  .addOption(new Option('-m, --manifest <file>', "another folder's manifest").conflicts('url'))
  .action(async (options) => (await import('./mcp.js')).mcp(options, version));

program
  .command('slack')
  .description('set up deciding in Slack')
  .command('manifest')
  .description("print the manifest from which Slack makes the service's app")
  .addOption(manifest)
  .action(async (options) => (await import('./slack.js')).slackManifest(options));

addClientCommands(program);

program.commandsGroup('Keep the record:');

const remote = [
  new Option('--url <url>', "a service's address, in place of this folder's (env: HOLDPOINT_URL)"),
  new Option('--token <token>', 'your token for it (env: HOLDPOINT_TOKEN)'),
];
const folder = new Option('-m, --manifest <file>', "another folder's manifest").conflicts('url');

const exporting = program
  .command('export')
  .description('write the record as JSON Lines, ending in a signed checkpoint')
  .requiredOption('--out <file>', 'where to write it, or - for stdout')
  .option('--from <time>', 'such as 2026-10-13, an ISO time, or 24h for a day ago')
  .option('--to <time>', 'likewise; a date includes its whole day')
  .action(exitWith(async (options) => (await import('./record.js')).exportRecord(options)));

const verifying = program
  .command('verify')
  .description('check an export, or the record itself; exits 1 and names the first wrong entry')
  .argument('[file]', 'an export (default: the record itself)')
  .option(
    '--public-key <key>',
    "a key or a file of keys; may be repeated (default: this folder's)",
    collect,
  )
  .option('--since <file>', 'an older export, which this must go on from')
  .option('--json', 'print JSON alone')
  .action(exitWith(async (file, options) => (await import('./record.js')).verify(file, options)));

for (const command of [exporting, verifying]) {
  for (const option of [...remote, folder]) command.addOption(option);
}

program
  .command('rebuild')
  .description("make the record's index anew, and copy again all that Temporal holds")
  .addOption(folder)
  .action(exitWith(async (options) => (await import('./record.js')).rebuild(options)));

program.helpCommand(false);

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function parseHold(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= LIMITS.gateHoldSecs) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 0 to ${LIMITS.gateHoldSecs}.`);
}

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a number from 0 to 65535.');
}

try {
  await program.parseAsync();
} catch (error) {
  report(error);
  process.exitCode = 1;
}
