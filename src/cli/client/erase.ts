import { LeftWaiting } from '../../client/errors.js';
import { printableLine } from '../../client/terminal/printable.js';
import type { Erasure, NewErasure } from '../../core/api.js';
import { UserError } from '../../core/errors.js';
import { type ClientOptions, type Connection, findTask, openConnection } from './connection.js';
import { EXIT, type Exit } from './exit.js';
import { print, printJson, remark } from './screen.js';

/** How many of the tasks are named before the question. */
const NAMED = 20;

interface Options extends ClientOptions {
  caller?: string;
  context?: string;
  dryRun?: boolean;
  yes?: boolean;
}

export async function erase(ids: string[], options: Options): Promise<Exit> {
  const { caller, context: contextId, dryRun, yes, json } = options;
  if ([ids[0], caller, contextId].filter((way) => way !== undefined).length !== 1) {
    throw new UserError(
      'Name the tasks in one way: by their ids, with --caller, or with --context.',
    );
  }
  const connection = await openConnection(options);
  const found = await Promise.all(ids.map((id) => findTask(connection, id)));
  const which: NewErasure =
    ids.length > 0 ? { taskIds: [...new Set(found.map(({ id }) => id))] } : { caller, contextId };

  if (dryRun || !yes) {
    const plan = await connection.agent.erase({ ...which, dryRun: true });
    if (countOf(plan) === 0 || (dryRun && json)) return report(plan, options);
    print(await viewPlan(connection, plan), dryRun ? process.stdout : process.stderr);
    if (dryRun) return EXIT.done;
    if (!connection.interactive) {
      throw new UserError('There is no terminal to ask on, so nothing was erased. Add --yes.');
    }
    const sure = await confirm(`Erase ${tasks(countOf(plan))}? This cannot be undone.`);
    if (!sure) {
      print('Nothing was erased.');
      return sure === false ? EXIT.stillWaiting : EXIT.interrupted;
    }
  }
  return report(await connection.agent.erase(which), options);
}

async function viewPlan({ agent }: Connection, plan: Erasure): Promise<string> {
  const named = plan.erased.slice(0, NAMED).map(async (id) => {
    const { title } = await agent
      .task(id)
      .get()
      .catch(() => ({ title: '' }));
    return printableLine(`  ${id}  ${title}`);
  });
  const rest = countOf(plan) - named.length;
  return [
    `This would erase the content of ${tasks(countOf(plan))}:`,
    ...(await Promise.all(named)),
    ...(rest > 0 ? [`  and ${rest} more`] : []),
    ...(plan.live.length > 0 ? [`It would leave ${tasks(plan.live.length)} still under way.`] : []),
  ].join('\n');
}

/** `undefined` for Ctrl-C. */
async function confirm(question: string): Promise<boolean | undefined> {
  const { Prompter } = await import('../../client/terminal/prompter.js');
  return new Prompter(new AbortController().signal).confirm(question).catch((error: unknown) => {
    if (error instanceof LeftWaiting) return undefined;
    throw error;
  });
}

function report(erasure: Erasure, { json, dryRun }: Options): Exit {
  const { erased, live, remaining } = erasure;
  if (json) printJson(erasure);
  else
    print(
      erased.length > 0 ? `Erased ${tasks(erased.length)}.` : 'There is no ended task to erase.',
    );
  if (live.length > 0) {
    remark(
      `Left ${tasks(live.length)} still under way. Cancel, and erase again:\n  ${live.join('\n  ')}`,
    );
  }
  if (remaining > 0 && !dryRun)
    throw new UserError(`${tasks(remaining)} could not be erased. Run this again.`);
  return EXIT.done;
}

function countOf({ erased, remaining }: Erasure): number {
  return erased.length + remaining;
}

function tasks(count: number): string {
  return `${count} ${count === 1 ? 'task' : 'tasks'}`;
}
