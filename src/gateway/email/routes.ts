/**
 * What the link in an email opens. These are the operator API's own routes and shapes, so that the
 * inbox's card works on them, narrowed to one person and one request that still waits.
 */

import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { ServiceConfig } from '../../agents/config.js';
import { contactsOf } from '../../agents/people.js';
import { entriesAbout, isPinned, openRequest } from '../../channels/card.js';
import { type Link, readLink } from '../../channels/email/link.js';
import { oversees, whyForbidden } from '../../core/access.js';
import type { Session, TaskDetail } from '../../core/api.js';
import type { AuditEntry } from '../../core/audit.js';
import type { Caller } from '../../core/caller.js';
import { type RoundRequest, withRequests } from '../../core/round.js';
import type { Keyring } from '../../lib/keyring.js';
import { TaskError } from '../../tasks/errors.js';
import type { TaskHistory } from '../../tasks/history/task-history.js';
import type { TaskService } from '../../tasks/service.js';
import { taskIdOf } from '../api/context.js';
import { sendFailure } from '../api/errors.js';
import { sendFile } from '../api/files.js';
import { newComment } from '../api/interventions.js';
import { newReply } from '../api/requests.js';
import { authenticateWith, type Identity, identityOf } from '../auth/authenticator.js';
import { invalidToken } from '../auth/errors.js';
import { throttled } from '../auth/throttle.js';
import { parse, refuseUnsafeJson } from '../schemas.js';

interface LinkDeps {
  service: ServiceConfig;
  tasks: TaskService;
  keyring: Keyring;
}

interface Holder extends Identity {
  link: Link;
  agents: string[];
}

export async function emailRoutes(app: FastifyInstance, deps: LinkDeps): Promise<void> {
  const { service, keyring } = deps;
  const { network, agents } = service;
  const sendsLinks = agents[0]?.notifications.some(
    ({ target }) => target.type === 'email' && target.link === 'request',
  );
  const contacts = sendsLinks ? contactsOf(network, 'email') : [];

  async function authenticate({ headers }: Pick<FastifyRequest, 'headers'>): Promise<Holder> {
    const link = readLink(headers.authorization?.replace(/^Bearer /, '') ?? '', keyring);
    const contact = contacts.find(
      ({ credential, address }) => credential === link?.credential && address === link.address,
    );
    if (!link || !contact) throw invalidToken('This link is incomplete, or is no longer honoured.');
    const reachable = agents.map(({ name }) => name).filter(contact.mayReplyTo);
    return { caller: contact.caller, agents: reachable, link };
  }

  app.addHook(
    'onRequest',
    authenticateWith(throttled({ required: true, authenticate }, network.limits)),
  );
  app.addHook('preValidation', async ({ body }, reply) => {
    reply.header('cache-control', 'no-store');
    refuseUnsafeJson(body);
  });
  app.setErrorHandler(sendFailure);

  function holderOf(request: FastifyRequest): Holder & { tasks: TaskService } {
    const holder = identityOf(request) as Holder;
    const isOwn = !('id' in Object(request.params)) || taskIdOf(request) === holder.link.taskId;
    if (!isOwn) throw onlyOne();
    return { ...holder, tasks: deps.tasks.of(holder.agents) };
  }

  /** Throws unless the link's request still waits, and its holder may still decide it. */
  async function open(
    request: FastifyRequest,
  ): Promise<{ history: TaskHistory; asked: RoundRequest }> {
    const { link, caller, tasks } = holderOf(request);
    const history = await tasks.history(link.taskId, caller).catch(explain);
    const asked = openRequest(history.task, link);
    if (!asked) throw dead();
    const refusal = whyForbidden(asked, caller, history.task.caller.id, { channel: 'email' });
    if (refusal) throw new TaskError('forbidden', refusal);
    return { history, asked };
  }

  app.get('/session', async (request): Promise<Session> => {
    await open(request);
    const { name, version } = service;
    return { agent: { name, version }, caller: holderOf(request).caller, authenticated: true };
  });

  // Of the task, this has only what the card of that one request shows.
  app.get('/tasks/:id', async (request): Promise<TaskDetail> => {
    const { link, caller, tasks } = holderOf(request);
    const { history, asked } = await open(request);
    const { task, trail } = await tasks.story(history);
    const { taskId, agent, title, createdAt, status, outside, remote, chain } = task;
    const { roundId } = link;
    const round = withRequests({ roundId, requests: [asked] }, [asked]);
    return {
      taskId,
      agent,
      title,
      createdAt,
      outside,
      remote,
      chain,
      caller: { ...task.caller, roles: [] },
      status: { state: 'input-required', at: status.at, round },
      trail: trailFor(caller, link, trail),
      oversees: oversees(caller, task),
      contextId: '',
      message: '',
      metadata: {},
      forbidden: {},
    };
  });

  app.get<{ Params: { fileId: string } }>('/tasks/:id/files/:fileId', async (request, reply) => {
    const { link, caller, tasks } = holderOf(request);
    const { asked } = await open(request);
    const shown = 'preview' in asked ? asked.preview?.file : undefined;
    if (shown?.id !== request.params.fileId) throw onlyOne();
    return sendFile(reply, await tasks.file(link.taskId, shown.id, caller));
  });

  app.post('/tasks/:id/replies', async (request) => {
    const { link, caller, tasks, agents } = holderOf(request);
    const { idempotencyKey: messageId, ...answer } = parse(newReply, request.body, 'body');
    const keys = Object.keys(answer.responses);
    if (answer.roundId !== link.roundId || keys.length !== 1 || keys[0] !== link.key)
      throw onlyOne();
    // A repeat is known as one after the request has closed too, so this looks only at the task.
    if (!isPinned(await tasks.get(link.taskId, caller).catch(explain), link)) throw dead();
    const { repeat, queued } = await tasks
      .reply({ messageId, taskId: link.taskId, answer }, caller, { agents })
      .catch(async (error: unknown) => {
        // A refusal tells what else the task is doing, which a dead link must not.
        if (error instanceof TaskError && error.kind === 'closed') await open(request);
        return explain(error);
      });
    return { repeat: repeat || undefined, queued };
  });

  app.post('/tasks/:id/comments', async (request) => {
    const { link, caller, tasks } = holderOf(request);
    const comment = parse(newComment, request.body, 'body');
    if (!comment.ask || comment.roundId !== link.roundId || comment.key !== link.key)
      throw onlyOne();
    await open(request);
    const { commentId, repeat } = await tasks.comment(link.taskId, comment, caller);
    return { commentId, repeat };
  });
}

/** Who has approved the request, and what its holder has asked about it or been refused. */
function trailFor({ id }: Caller, link: Link, trail: AuditEntry[]): AuditEntry[] {
  const approvals = new Set<AuditEntry>(entriesAbout(trail, link));
  const questions = new Set<string | undefined>();
  const asked = trail.findIndex((entry) => approvals.has(entry));
  return trail.slice(Math.max(asked, 0)).flatMap((entry): AuditEntry[] => {
    if (entry.type === 'input.answered' && approvals.has(entry)) {
      return [{ ...entry, response: { action: 'approve' } }];
    }
    if (entry.type === 'input.refused')
      return entry.actor === id && entry.channel === 'email' ? [entry] : [];
    if (entry.type !== 'comment.added' || entry.roundId !== link.roundId || entry.key !== link.key)
      return [];
    if (entry.actor === id && entry.ask) questions.add(entry.id);
    return questions.has(entry.explains ?? entry.id) ? [entry] : [];
  });
}

function explain(error: unknown): never {
  if (!(error instanceof TaskError) || error.kind !== 'not-found') throw error;
  throw new TaskError(
    'forbidden',
    'You no longer have a role that may decide this, or the task is no longer kept.',
  );
}

function dead(): TaskError {
  return new TaskError(
    'closed',
    'This request no longer waits for an answer, so its link has ended.',
  );
}

function onlyOne(): TaskError {
  return new TaskError('forbidden', 'This link is for one request, and opens nothing else.');
}
