/** What a Slack app sends: a message for each request, its thread, and the agent's explanations. */

import type { WebClient } from '@slack/web-api';
import type { Network, SlackAppTarget } from '../../src/agents/config.js';
import { type Contact, contactsOf } from '../../src/agents/people.js';
import { type Asked, needOf } from '../../src/channels/card.js';
import { AS_TEXT, connectSlack, failureOf } from '../../src/channels/slack/api.js';
import { type Message, note } from '../../src/channels/slack/blocks.js';
import {
  closedMessage,
  explanationMessage,
  openMessage,
  TOO_LARGE,
} from '../../src/channels/slack/message.js';
import { rolesFor } from '../../src/core/access.js';
import type { Cursor } from '../../src/core/courier.js';
import type { Comment } from '../../src/core/notes.js';
import { listed } from '../../src/core/text.js';
import type { Failure } from './post.js';
import type { LinkTo } from './receiver.js';
import type { Destination, Posted } from './requests.js';
import type { ReceiverOf } from './runs.js';

const TOO_LONG = ['invalid_blocks', 'msg_blocks_too_long', 'msg_too_long'];

/** Trying again cannot help with these. It can with a revoked token, or a channel that lacks the app. */
const FINAL = [
  ...TOO_LONG,
  'cannot_dm_bot',
  'cannot_reply_to_message',
  'cant_update_message',
  'edit_window_closed',
  'is_archived',
  'is_inactive',
  'message_not_found',
  'thread_not_found',
  'user_disabled',
  'user_not_found',
];

type SlackFailure = Failure & { error?: string };

/** One attempt at a call. */
async function call<T>(
  app: SlackAppTarget,
  make: (client: WebClient) => Promise<T>,
): Promise<T | SlackFailure> {
  try {
    return await make(await connectSlack(app));
  } catch (error) {
    const failure = failureOf(error);
    return { ...failure, final: FINAL.includes(failure.error ?? '') };
  }
}

export function postMessage(
  app: SlackAppTarget,
  where: { channel: string; thread_ts?: string },
  message: Message,
): Promise<Posted | SlackFailure> {
  return call(app, async ({ chat }) => {
    // For a direct message, Slack answers with the conversation's id, which a later call must name.
    const { channel, ts } = await chat.postMessage({ ...where, ...message, ...AS_TEXT });
    return { channel, id: ts as string };
  });
}

export function failureIn(result: Failure | Posted | undefined): Failure | undefined {
  return result && 'cause' in result ? result : undefined;
}

export function slackDestinations(
  app: SlackAppTarget,
  { name, network, linkTo }: { name: string; network: Network; linkTo: LinkTo },
): Destination[] {
  /** If Slack takes less than it is known to, a link is better than no message. */
  async function show<T extends object | undefined>(
    asked: Asked,
    compose: typeof openMessage,
    send: (message: Message) => Promise<T | SlackFailure>,
  ): Promise<T | SlackFailure> {
    const link = await linkTo(asked.task.taskId);
    const result = await send(compose(asked, link));
    const isTooLong = TOO_LONG.includes(Object(result).error);
    return isTooLong ? send(compose(asked, link, TOO_LARGE)) : result;
  }

  async function reply({ channel = '', id }: Posted, text: string): Promise<Failure | undefined> {
    return failureIn(await postMessage(app, { channel, thread_ts: id }, note(text)));
  }

  const destinationAt = (address: string, contact?: Contact): Destination => ({
    type: 'slack',
    name: contact ? `${name} (${contact.credential})` : name,
    address,
    contact,
    post: ({ asked }) =>
      show(asked, openMessage, (message) => postMessage(app, { channel: address }, message)),
    rewrite: ({ asked, open }, { channel = '', id: ts }) =>
      show(asked, open ? openMessage : closedMessage, (message) =>
        call(app, async ({ chat }) => {
          await chat.update({ channel, ts, ...message, parse: 'none', link_names: false });
          return undefined;
        }),
      ),
    remind: ({ asked: { task, request } }, message) =>
      reply(message, `${task.agent} still needs ${needOf(request)}.`),
    escalate: ({ asked: { request } }, message) =>
      reply(message, `Escalated: the role ${listed(rolesFor(request), 'or')} may now decide this.`),
  });

  if (app.channel) return [destinationAt(app.channel)];
  return contactsOf(network, 'slack').map((contact) => destinationAt(contact.address, contact));
}

/** Sends whoever asked the agent a question in Slack its answer, in a direct message. Its place counts comments. */
export function explanationReceiver(
  apps: SlackAppTarget[],
  { network, linkTo, start }: { network: Network; linkTo: LinkTo; start: Cursor },
): ReceiverOf {
  async function send(channel: string, message: Message): Promise<Failure | undefined> {
    let failure: Failure | undefined;
    // The comment does not say through which app it was made, and each knows only its own workspace.
    for (const app of apps) {
      failure = failureIn(await postMessage(app, { channel }, message));
      if (!failure) break;
    }
    return failure;
  }

  return ({ task, notes }) => {
    const comments = [...notes.values()].flatMap(({ note }): Comment[] =>
      note.type === 'comment.added' ? [note] : [],
    );
    return {
      id: 'explanations',
      type: 'slack',
      name: 'whoever asked in Slack',
      start,
      first: { next: 0, comments: 0 },
      end: { next: 0, comments: comments.length },
      next({ comments: from = 0 }) {
        for (const [index, answer] of comments.entries()) {
          const question = index < from ? undefined : notes.get(answer.explains ?? '')?.note;
          if (question?.type !== 'comment.added' || question.channel !== 'slack') continue;
          const asker = contactsOf(network, 'slack').find(
            ({ caller }) => caller.id === question.actor,
          );
          if (!asker) continue;
          return {
            id: answer.id,
            event: answer.type,
            at: Date.parse(answer.at),
            after: { next: 0, comments: index + 1 },
            send: async () =>
              send(
                asker.address,
                explanationMessage({ task, question, answer }, await linkTo(task.taskId)),
              ),
          };
        }
        return undefined;
      },
    };
  };
}
