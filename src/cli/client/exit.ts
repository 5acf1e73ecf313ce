import { HoldpointError } from '../../client/errors.js';
import { printable } from '../../client/terminal/printable.js';
import { UserError } from '../../core/errors.js';
import { hasEnded, type Status } from '../../core/task.js';

export const EXIT = {
  done: 0,
  mistake: 1,
  notCompleted: 2,
  stillWaiting: 3,
  tooLate: 4,
  unreachable: 5,
  interrupted: 130,
} as const;

export type Exit = (typeof EXIT)[keyof typeof EXIT];

export const EXIT_HELP = `
Exit codes:
  0  done                            3  the task still waits for a person
  1  a mistake, or not allowed       4  too late: answered, expired or ended
  2  the task failed or was stopped  5  the agent cannot be reached`;

/** For a command that followed the task until it ended or waited. */
export function exitFor(status: Status): Exit {
  if (!hasEnded(status)) return EXIT.stillWaiting;
  return status.state === 'completed' ? EXIT.done : EXIT.notCompleted;
}

/** Makes an action of a command. An error may quote a model or a user, so it is made printable. */
export function exitWith<Args extends unknown[]>(
  command: (...args: Args) => Promise<Exit>,
): (...args: Args) => Promise<void> {
  return async (...args) => {
    process.stdout.on('error', (error: NodeJS.ErrnoException) => {
      // As under `| head`: the reader has all that it wants.
      if (error.code !== 'EPIPE') throw error;
      process.exit();
    });
    process.exitCode = await command(...args).catch((error: unknown) => {
      if (!(error instanceof HoldpointError || error instanceof UserError)) throw error;
      console.error(`holdpoint: ${printable(error.message)}`);
      return error instanceof HoldpointError ? exitForError(error) : EXIT.mistake;
    });
  };
}

function exitForError({ code, transient }: HoldpointError): Exit {
  if (code === 'closed' || code === 'not-cancelable') return EXIT.tooLate;
  return transient ? EXIT.unreachable : EXIT.mistake;
}
