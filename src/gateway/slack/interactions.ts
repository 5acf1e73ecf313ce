/** A click or a submitted dialog, by either transport: who it is, and the usual reply in their name. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { AuthTestResponse, ModalView, WebClient } from '@slack/web-api';
import type { FastifyBaseLogger } from 'fastify';
import type { ServiceConfig } from '../../agents/config.js';
import { contactsOf } from '../../agents/people.js';
import {
  type Asked,
  describeClosing,
  entriesAbout,
  isPinned,
  openRequest,
  type Pin,
} from '../../channels/card.js';
import { failureOf } from '../../channels/slack/api.js';
import { note } from '../../channels/slack/blocks.js';
import {
  blockIdOf,
  dialogFields,
  type Entered,
  readFields,
  textIn,
} from '../../channels/slack/fields.js';
import {
  type Action,
  actionsOf,
  DIALOGS,
  type Dialog,
  dialogOf,
  noticeOf,
  whyOnlyLinked,
} from '../../channels/slack/message.js';
import { oversees, whyForbidden } from '../../core/access.js';
import type { Caller } from '../../core/caller.js';
import { taskLink } from '../../core/links.js';
import type { RoundRequest, RoundResponse } from '../../core/round.js';
import type { Task } from '../../core/task.js';
import { TaskError } from '../../tasks/errors.js';
import type { TaskService } from '../../tasks/service.js';
import { toApiFailure } from '../api/errors.js';
import { limitedTo } from '../open-calls.js';
import { refuseUnsafeJson } from '../schemas.js';
import { type Click, interaction, type Submission } from './payload.js';

/** Slack waits 3 seconds for an acknowledgement, and as long for a dialog to be opened. */
const ACKNOWLEDGE_MS = 2000;
const OPEN_MS = 1000;

/** How long someone whose reply waits for a worker can still be told that it was refused. */
const VERDICT_MS = 30 * 60_000;

const QUEUED =
  'Your answer is saved, and not yet applied. No worker has picked it up. It takes its turn when one does, and counts as sent now.';

export interface InteractionDeps {
  service: ServiceConfig;
  tasks: TaskService;
  log: FastifyBaseLogger;
  closing: AbortSignal;
  publicUrl(): Promise<string | undefined>;
  /** Keeps the gateway from closing before the work is done. */
  track(work: Promise<unknown>): void;
}

/** `prompt` tries a call once, and `patient` waits out a 429. */
export interface Clients {
  prompt: WebClient;
  patient: WebClient;
}

/** As an acknowledgement, it keeps the dialog open, with a problem under each block that it names. */
interface DialogErrors {
  response_action: 'errors';
  errors: Record<string, string>;
}

/** The person at one end of an interaction, and where they can be told something. */
interface Sender {
  origin: Click | Submission;
  pin: Pin;
  channel: string;
  /** The same each time that Slack delivers the interaction, so that it counts once. */
  messageId: string;
}

/** A sender who has a credential, and may act on the request. */
interface KnownSender extends Sender {
  caller: Caller;
  tasks: TaskService;
  asked: Asked;
}

/** A click from a workspace that the app's token is not of. No one there is told anything. */
class ForeignWorkspace extends Error {}

/** The interactions of one Slack app. */
export class Interactions {
  readonly #clients: Clients;
  readonly #deps: InteractionDeps;
  #workspace: Promise<AuthTestResponse> | undefined;

  constructor(clients: Clients, deps: InteractionDeps) {
    this.#clients = clients;
    this.#deps = deps;
  }

  /** The app's own workspace. Slack is asked until it has answered once. */
  workspace(): Promise<AuthTestResponse> {
    this.#workspace ??= this.#clients.prompt.auth.test().catch((error: unknown) => {
      this.#workspace = undefined;
      const message = `Your workspace could not be checked: ${failureOf(error).cause}. Try again.`;
      throw new TaskError('unavailable', message);
    });
    return this.#workspace;
  }

  /**
   * Gives the acknowledgement, once the reply is stored or else just in time. Work that takes longer
   * goes on, and tells its person how it ended. It never fails.
   */
  async hear(payload: unknown): Promise<DialogErrors | undefined> {
    const { data } = interaction.safeParse(payload);
    if (!data) return undefined;
    if (data.type === 'view_submission') return this.#submitted(data);
    const work = this.#clicked(data);
    this.#deps.track(work);
    await within(ACKNOWLEDGE_MS, work);
    return undefined;
  }

  async #clicked(click: Click): Promise<void> {
    const [{ action_id, action_ts, value: pin }] = click.actions;
    const action = action_id as Action;
    const channel = click.container.channel_id;
    const sender = { origin: click, pin, channel, messageId: `slack ${action_ts}` };
    const dialog = DIALOGS.find((each) => each === action);
    try {
      if (dialog) await this.#open(dialog, sender, click.trigger_id);
      else {
        const known = await this.#identify(sender, action);
        await this.#reply(known, responseTo(action, known.asked.request));
      }
    } catch (error) {
      await this.#refuse(sender, error);
    }
  }

  /** If the request is slow to read, an empty dialog is opened while that is still allowed. */
  async #open(dialog: Dialog, sender: Sender, trigger_id: string): Promise<void> {
    const { prompt, patient } = this.#clients;
    const open = (view: ModalView) =>
      prompt.views.open({ trigger_id, view }).catch((error: unknown) => {
        const message = `The dialog could not be opened: ${failureOf(error).cause}. Try again.`;
        throw new TaskError('unavailable', message);
      });
    const reading = this.#identify(sender, dialog).then(({ asked }) =>
      dialogOf(asked, dialog, sender.channel),
    );
    const inTime = await within(OPEN_MS, reading);
    if (inTime) return void (await open(inTime.value));

    const opened = await open(noticeOf(note('Loading the request…')));
    const view = await reading.catch(async (error) =>
      noticeOf(note(this.#reasonOf(error), await this.#linkTo(sender.pin))),
    );
    await this.#call(patient.views.update({ view_id: opened.view?.id as string, view }));
  }

  async #submitted(submission: Submission): Promise<DialogErrors | undefined> {
    const { id, callback_id: dialog, private_metadata, state } = submission.view;
    const { channel, ...pin } = private_metadata;
    const sender = { origin: submission, pin, channel, messageId: `slack ${id}` };
    const work = this.#submit(dialog, sender, state.values).catch(async (error: unknown) => {
      if (error instanceof ForeignWorkspace) return undefined;
      // The dialog stays open, with all that was typed.
      return { [blockIdOf(0)]: this.#reasonOf(error) };
    });
    this.#deps.track(work);
    const inTime = await within(ACKNOWLEDGE_MS, work);
    if (inTime) return inTime.value && { response_action: 'errors', errors: inTime.value };

    this.#deps.track(
      work.then(async (problems) => {
        if (!problems) return;
        const typed = Object.values(state.values).flatMap((block) =>
          Object.values(block).flatMap(({ value }) => value ?? []),
        );
        const lines = [
          ...Object.values(problems),
          ...(typed.length > 0 ? ['You wrote:', ...typed] : []),
        ];
        await this.#tell(sender, `Your answer was not accepted. ${lines.join('\n')}`);
      }),
    );
    return undefined;
  }

  /** Gives what is wrong with what was entered, by block. */
  async #submit(
    dialog: Dialog,
    sender: Sender,
    entered: Entered,
  ): Promise<Record<string, string> | undefined> {
    const known = await this.#identify(sender, dialog);
    const { caller, tasks, asked, pin, messageId } = known;
    const text = textIn(entered);
    if (dialog === 'reject') {
      return void (await this.#reply(known, { action: dialog, ...(text.trim() && { text }) }));
    }
    if (dialog === 'ask' || dialog === 'respond') {
      if (!text.trim()) return { [blockIdOf(0)]: 'Write something.' };
      const { taskId, roundId, key } = pin;
      const question = { text, idempotencyKey: messageId, ask: true, roundId, key };
      if (dialog === 'ask') await tasks.comment(taskId, question, caller);
      else await this.#reply(known, { action: dialog, text });
      return undefined;
    }

    const fields = ('schema' in asked.request && dialogFields(asked.request)) || [];
    const read = readFields(fields, entered);
    if ('problems' in read) return read.problems;
    const { values } = read;
    refuseUnsafeJson(values);
    try {
      await this.#reply(
        known,
        dialog === 'edit'
          ? { action: 'edit', args: values }
          : { action: 'accept', content: values },
      );
      return undefined;
    } catch (error) {
      if (!(error instanceof TaskError) || error.kind !== 'invalid') throw error;
      const index = fields.findIndex(({ name }) => error.message.includes(`: ${name}`));
      return { [blockIdOf(Math.max(index, 0))]: error.message };
    }
  }

  /** Roles are read now, and the request too: a button says only which one it is. */
  async #identify(sender: Sender, action: Action): Promise<KnownSender> {
    const { service, tasks: all } = this.#deps;
    const { origin, pin } = sender;
    const { team_id, enterprise_id } = await this.workspace();
    const isOfOrganisation = enterprise_id !== undefined && origin.enterprise?.id === enterprise_id;
    if (!isOfOrganisation && origin.team?.id !== team_id) throw new ForeignWorkspace();

    // A shared channel has members of other workspaces.
    const isMember = isOfOrganisation || (origin.user.team_id ?? team_id) === team_id;
    const contact = contactsOf(service.network, 'slack').find(
      ({ address }) => address === origin.user.id,
    );
    if (!contact || !isMember) {
      throw new TaskError(
        'forbidden',
        `No credential of ${service.name} has your Slack member ID, ${origin.user.id}, so you cannot decide here.`,
      );
    }
    const { caller } = contact;
    const agents = service.agents.map(({ name }) => name).filter(contact.mayReplyTo);
    const tasks = all.of(agents);
    const { task, log } = await tasks.history(pin.taskId, caller).catch((error: unknown) => {
      if (!(error instanceof TaskError) || error.kind !== 'not-found') throw error;
      const message = `The credential ${contact.credential} has no role that may decide this, or the task is no longer kept.`;
      throw new TaskError('forbidden', message);
    });

    const open = openRequest(task, pin);
    const request =
      open ?? entriesAbout([...log.handedRequests, ...log.trail], pin).at(-1)?.request;
    if (!request || !isPinned(task, pin))
      throw new TaskError('closed', 'This no longer waits for an answer.');
    const asked = { task, roundId: pin.roundId, request, trail: log.trail };
    // What is sent to a closed request may be a repeat, which only the reply itself can tell.
    const isOpening = origin.type === 'block_actions' && DIALOGS.some((each) => each === action);
    if (!open && isOpening)
      throw new TaskError('closed', `This is closed. ${describeClosing(asked)}`);

    const refusal =
      (action === 'ask'
        ? whyNotToAsk(caller, task)
        : whyForbidden(request, caller, task.caller.id, { channel: 'slack', agents })) ??
      whyOnlyLinked(asked) ??
      (actionsOf(asked).has(action) ? undefined : 'The request does not take that answer.');
    if (refusal) throw new TaskError('forbidden', refusal);
    return { ...sender, caller, tasks, asked };
  }

  async #reply(known: KnownSender, response: RoundResponse): Promise<void> {
    const { tasks, caller, pin, messageId } = known;
    const { taskId, roundId, key } = pin;
    const answer = { roundId, responses: { [key]: response } };
    const { queued, repeat, judged } = await tasks.reply({ messageId, taskId, answer }, caller);
    if (!queued || repeat) return;
    this.#deps.track(this.#tell(known, QUEUED));
    const giveUp = limitedTo(VERDICT_MS / 1000, this.#deps.closing);
    void judged?.(giveUp).catch(async (error) => {
      if (!giveUp.aborted) await this.#refuse(known, error);
    });
  }

  async #refuse(sender: Sender, error: unknown): Promise<void> {
    if (error instanceof ForeignWorkspace) {
      this.#deps.log.warn(
        { team: sender.origin.team?.id },
        'A click from another Slack workspace was ignored',
      );
    } else await this.#tell(sender, this.#reasonOf(error));
  }

  #reasonOf(error: unknown): string {
    return toApiFailure(error, this.#deps.log).body.error.message;
  }

  /** Only that person sees it. */
  async #tell({ origin, channel, pin }: Sender, text: string): Promise<void> {
    const message = note(text, await this.#linkTo(pin));
    const where = { channel, user: origin.user.id, parse: 'none', link_names: false } as const;
    await this.#call(this.#clients.patient.chat.postEphemeral({ ...where, ...message }));
  }

  async #linkTo({ taskId }: Pin): Promise<string | undefined> {
    const base = await this.#deps.publicUrl();
    return base && taskLink(base, taskId);
  }

  async #call(call: Promise<unknown>): Promise<void> {
    await call.catch((error: unknown) => {
      this.#deps.log.warn(
        { cause: failureOf(error).cause },
        'Someone could not be answered in Slack',
      );
    });
  }
}

function whyNotToAsk(caller: Caller, task: Task): string | undefined {
  return oversees(caller, task)
    ? undefined
    : 'Asking the agent is for operators and approvers, not whoever started the task.';
}

function responseTo(action: Action, request: RoundRequest): RoundResponse {
  if (action === 'approve' || action === 'accept' || action === 'decline') return { action };
  if (action === 'always') return { action: 'approve', always: true };
  const options = request.kind === 'question' ? request.options : undefined;
  return { action: 'respond', text: options?.[Number(action.replace('option_', ''))] as string };
}

/** `undefined` if the work takes longer than that. It is not stopped. */
async function within<T>(ms: number, work: Promise<T>): Promise<{ value: T } | undefined> {
  const done = new AbortController();
  const overdue = sleep(ms, undefined, { signal: done.signal });
  return Promise.race([work.then((value) => ({ value })), overdue]).finally(() => done.abort());
}
