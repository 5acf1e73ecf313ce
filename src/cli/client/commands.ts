/** The commands that talk to a running agent. Each is imported when it is called. */

import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import { TASK_ORDERS } from '../../core/api.js';
import { isObject, type JsonObject } from '../../core/json.js';
import { parseExactJson } from '../../core/numbers.js';
import { TASK_STATES } from '../../core/task.js';
import { EXIT_HELP, exitWith } from './exit.js';

const TASK = "the task's id, or enough of its start to tell it from the others";
const TIME = 'such as 2026-10-13, "2026-10-13 09:00", an ISO time, or 24h for a day ago';

export function addClientCommands(program: Command): void {
  const add = (name: string, description: string): Command =>
    program.command(name).description(description).addHelpText('after', EXIT_HELP);
  const addReply = (name: string, description: string): Command =>
    add(name, description)
      .argument('<task>', TASK)
      .option('--round <id>', 'reply only if this is the round that is open')
      .option('--key <key>', 'which of the requests that are open');
  const addList = (name: string, description: string): Command =>
    add(name, description)
      .option('-q, --search <words>', 'only tasks whose id or text has each of these words')
      .option('--agent <name>', "only that agent's tasks", parseName)
      .option('--answerable', 'only tasks with a request that you may answer')
      .option('--mine', 'only what is assigned to you')
      .addOption(new Option('--assignee <name>', 'only what is assigned to them').conflicts('mine'))
      .option('--caller <name>', 'only tasks that they started', parseText)
      .option('--tool <name>', 'only tasks that called it, or asked to', parseText)
      .addOption(
        new Option('--kind <kind>', 'only tasks with such a request').choices([
          'approval',
          'question',
          'form',
          'url',
        ]),
      )
      .option('--from <time>', `only tasks started since then, ${TIME}`)
      .option('--to <time>', 'likewise; a date includes its whole day')
      .addOption(
        new Option('--sort <order>', 'what comes first (default: newest)').choices(TASK_ORDERS),
      )
      // The API's name for --search.
      .addOption(new Option('--q <words>').hideHelp());
  const known = program.commands.length;

  program.commandsGroup('Start and follow tasks:');

  add('agents', "list the service's agents").action(
    exitWith(async (options) => (await import('./agents.js')).agents(options)),
  );

  following(add('send', 'start a task and, on a terminal, ask its questions here'))
    .argument('<text...>', 'what the agent should do, or - to read that from stdin')
    .option('--agent <name>', "which of the service's agents", parseName)
    .option('-f, --file <path>', 'attach a file; give it once for each', collect)
    .option('--metadata <json>', 'an object for tools, hooks and webhooks', parseObject)
    .option('--context <id>', 'the conversation that the task belongs to')
    .option('--idempotency-key <key>', 'the same key and text find the same task')
    .action(exitWith(async (words, options) => (await import('./tasks.js')).send(words, options)));

  addList('tasks', 'list and search tasks, in any state')
    .addOption(
      new Option('--state <state>', 'only tasks in that state').choices([
        'live',
        'ended',
        ...TASK_STATES,
      ]),
    )
    .option('--limit <count>', 'at most so many (default: 50)', parseCount)
    .action(exitWith(async (options) => (await import('./inbox.js')).tasks(options)));

  add('watch', 'follow a task until it ends')
    .argument('<task>', TASK)
    .addOption(new Option('--ask', 'ask its questions on this terminal').conflicts('json'))
    .action(exitWith(async (task, options) => (await import('./tasks.js')).watch(task, options)));

  add('steer', 'send a task a message; it withdraws open requests, and answers none')
    .argument('<task>', TASK)
    .argument('<text...>', 'what the agent reads at its next turn, or - to read that from stdin')
    .action(
      exitWith(async (task, words, options) =>
        (await import('./discuss.js')).steer(task, words, options),
      ),
    );

  following(add('retry', 'go on from the last finished step of a task that failed'))
    .argument('<task>', TASK)
    .action(exitWith(async (task, options) => (await import('./tasks.js')).retry(task, options)));

  following(add('schedules', 'list the schedules; `schedules run NAME` starts one now'))
    .addArgument(new Argument('[action]', 'with none, they are listed').choices(['run']))
    .argument('[name]', 'the schedule to run')
    .option('--agent <name>', "only that agent's schedules", parseName)
    .option('--idempotency-key <key>', 'with run: the same key finds the same task')
    .action(
      exitWith(async (action, name, options) =>
        (await import('./schedules.js')).schedules(action, name, options),
      ),
    );

  add('download', "save a task's files; none that is there is replaced")
    .argument('<task>', TASK)
    .argument('[name...]', 'the files to save (default: all)')
    .option('-o, --out <folder>', 'where to save them (default: this folder)', parseText)
    .action(
      exitWith(async (task, names, options) =>
        (await import('./files.js')).download(task, names, options),
      ),
    );

  add('cancel', 'cancel a task')
    .argument('<task>', TASK)
    .action(exitWith(async (task, options) => (await import('./tasks.js')).cancel(task, options)));

  program.commandsGroup('Answer what waits:');

  addList('inbox', 'list what waits for a person')
    .option('--all', 'also tasks that are working or have ended')
    .option(
      '--limit <count>',
      'at most so many (default: all that wait; 50 with --all)',
      parseCount,
    )
    .action(exitWith(async (options) => (await import('./inbox.js')).inbox(options)));

  add('show', 'show a task: its conversation, its trail and what it waits for')
    .argument('<task>', TASK)
    .action(exitWith(async (task, options) => (await import('./show.js')).show(task, options)));

  addReply('answer', 'answer a question or a form; with no text, be asked on the terminal')
    .argument('[text...]', 'the answer, JSON for a form, or - to read it from stdin')
    .option('--decline', 'decline to answer')
    .action(
      exitWith(async (task, words, options) =>
        (await import('./respond.js')).answer(task, words, options),
      ),
    );

  addReply('approve', 'approve a call, or agree to a link; off a terminal it needs --round')
    .option('--edit <json>', 'approve the call with these arguments changed', parseObject)
    .addOption(new Option('--note <text>', 'why you approve, for the trail').conflicts('edit'))
    .addOption(
      new Option('--always', "also approve the tool's later calls in this task").conflicts('edit'),
    )
    .action(
      exitWith(async (task, options) => (await import('./respond.js')).approve(task, options)),
    );

  addReply('reject', 'reject a call, or decline a link')
    .argument('[reason...]', 'what the agent is told')
    .action(
      exitWith(async (task, words, options) =>
        (await import('./respond.js')).reject(task, words, options),
      ),
    );

  add('revoke', 'end a standing approval, so that the tool asks again')
    .argument('<task>', TASK)
    .argument('<tool>', "the tool's name")
    .action(
      exitWith(async (task, tool, options) =>
        (await import('./discuss.js')).revoke(task, tool, options),
      ),
    );

  add('why', 'have the agent explain what it waits for; it decides nothing')
    .argument('<task>', TASK)
    .argument('[question...]', 'what you want to know')
    .option('--round <id>', 'ask only if this is the round that is open')
    .option('--key <key>', 'which of the requests that are open (default: all)')
    .action(
      exitWith(async (task, words, options) =>
        (await import('./discuss.js')).why(task, words, options),
      ),
    );

  add('assign', 'name who is expected to answer a task')
    .argument('<task>', TASK)
    .argument('[name]', 'the assignee (default: you)')
    .option('--clear', 'assign it to no one')
    .action(
      exitWith(async (task, name, options) =>
        (await import('./assign.js')).assign(task, name, options),
      ),
    );

  add('comment', 'comment on a task; it decides nothing, and the agent does not read it')
    .argument('<task>', TASK)
    .argument('<text...>', 'the comment, or - to read it from stdin')
    .action(
      exitWith(async (task, words, options) =>
        (await import('./discuss.js')).comment(task, words, options),
      ),
    );

  program.commandsGroup('Keep the record:');

  add('audit', 'list who was shown what, who decided, and whether the call ran')
    .argument('[task]', `${TASK} (default: every task)`)
    .option('-q, --search <words>', 'only entries whose text has each of these words')
    .addOption(new Option('--q <words>').hideHelp())
    .option('--agent <name>', "only that agent's tasks", parseName)
    .option('--actor <name>', 'only what they did', parseText)
    .option('--tool <name>', 'only entries about that tool', parseText)
    .option('--type <type>', 'only entries of that type, such as input.answered', parseText)
    .option('--from <time>', TIME)
    .option('--to <time>', 'likewise; a date includes its whole day')
    .addOption(new Option('--csv', 'print CSV').conflicts('json'))
    .action(exitWith(async (task, options) => (await import('./audit.js')).audit(task, options)));

  add('erase', 'remove the content of ended tasks for good; for operators')
    .argument('[task...]', TASK)
    .option('--caller <name>', 'every ended task that they started', parseText)
    .option('--context <id>', 'every ended task of that conversation', parseText)
    .option('--dry-run', 'only say what would be erased')
    .option('-y, --yes', 'do not ask first')
    .action(exitWith(async (tasks, options) => (await import('./erase.js')).erase(tasks, options)));

  for (const command of program.commands.slice(known)) {
    command
      .option('--json', 'print JSON alone, and ask nothing')
      .optionsGroup('Which service (default: the one that runs in this folder):')
      .option('--url <url>', "the service's address (env: HOLDPOINT_URL)")
      .option('--token <token>', 'your token (env: HOLDPOINT_TOKEN)')
      .addOption(new Option('-m, --manifest <file>', "another folder's manifest").conflicts('url'));
  }
}

/** The options of a command that starts a task. */
function following(command: Command): Command {
  return command
    .option('--wait', 'off a terminal: wait while others answer, until the task ends')
    .addOption(new Option('--detach', "print the task's id and return").conflicts('wait'));
}

function parseObject(text: string): JsonObject {
  try {
    const value: unknown = parseExactJson(text);
    if (isObject(value)) return value;
  } catch (error) {
    if (error instanceof RangeError) throw new InvalidArgumentError(error.message);
  }
  throw new InvalidArgumentError(`Give a JSON object, such as '{"amount": 40}'.`);
}

/** An unset variable in a script must not send a task to the default agent. */
function parseName(text: string): string {
  if (text.trim()) return text.trim();
  throw new InvalidArgumentError('Give a name. `holdpoint agents` lists them.');
}

/** An unset variable in a script must not turn a filter off. */
function parseText(text: string): string {
  if (text.trim()) return text.trim();
  throw new InvalidArgumentError('It is empty.');
}

function collect(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

function parseCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number above 0.');
}
