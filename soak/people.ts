/** The people of one task: they answer it as planned, and note all that they are told. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { Round, RoundRequest, RoundResponse } from '../src/core/round.js';
import type { Wire } from '../test/support/provider/types.js';
import type { Slack } from '../test/support/slack/index.js';
import { type Callers, finish, messageOf, type Result, resultOf, start } from './callers.js';
import type { Answer, Client } from './client.js';
import { answerTo, hasModel, type Plan, type Step, steeringFor } from './plan.js';
import type { Random } from './random.js';

const POLL_MS = 1000;
const NOT_WAITING = -32004;
const LIVE = /SUBMITTED|WORKING|INPUT_REQUIRED/;

export interface People extends Callers {
  approvers: [Client, Client];
  slack: Slack;
}

export interface Diary {
  plan: Plan;
  /** Set once a gateway has acknowledged the task. */
  taskId?: string;
  /** The task that makes the calls: that one, or its sub-agent's. */
  callingTaskId?: string;
  /** What an outside agent or an MCP client was given for each step. */
  results?: Result[];
  /** The task as it was last seen. */
  task?: Wire;
  /** The replies that a gateway acknowledged. */
  replies: Reply[];
  /** What a gateway said that it must not have. The people then give up. */
  complaint?: string;
  done: boolean;
}

export interface Reply {
  ref: string;
  /** The round and the key in the task that asked. */
  roundId: string;
  key: string;
  /** `steer`: a steering message withdrew the whole round. */
  response: RoundResponse | { action: 'steer' };
  inSlack?: boolean;
  /** It answers whether to run a call again that was cut off. */
  rerun: boolean;
  /** When it was first sent. */
  at: number;
}

interface Play extends People {
  diary: Diary;
  random: Random;
}

export async function playTask(diary: Diary, people: People, random: Random): Promise<void> {
  const play = { ...people, diary, random };
  try {
    diary.task = await start(diary.plan, people, random);
    diary.taskId = diary.task.id;
    while (LIVE.test(diary.task.status.state)) diary.task = await advance(play);
    Object.assign(diary, await finish(diary.plan, diary.task.id, people));
  } catch (error) {
    diary.complaint = (error as Error).message;
  }
  diary.done = true;
}

/** Who follows the task and answers its questions. An outside agent or an MCP client leaves that to people. */
function watcherOf({ diary, requester, approvers }: Play): Client {
  return hasModel(diary.plan) ? requester : approvers[0];
}

async function look(play: Play): Promise<Wire> {
  await sleep(POLL_MS);
  return resultOf(await watcherOf(play)('GetTask', { id: play.diary.taskId }));
}

function roundOf(task: Wire): Round | undefined {
  return task.status.message?.parts[1]?.data;
}

function placeOf(roundId: string, { route, key }: RoundRequest): Pick<Reply, 'roundId' | 'key'> {
  return { roundId: route?.roundId ?? roundId, key: route?.key ?? key };
}

/** An acknowledged reply is never sent again, so one that is lost leaves its task waiting. */
function unanswered(round: Round | undefined, replies: Reply[]): RoundRequest[] {
  return (round?.requests ?? []).filter((request) => {
    const { roundId, key } = placeOf(round?.roundId ?? '', request);
    return !replies.some(
      (each) => each.roundId === roundId && (each.key === key || each.response.action === 'steer'),
    );
  });
}

/** Answers one request, or waits a little. Returns the task as it stands then. */
async function advance(play: Play): Promise<Wire> {
  const { diary, requester } = play;
  const { plan, replies, task } = diary;
  const { id } = task;
  const round = roundOf(task);
  const request = unanswered(round, replies).at(-1);
  if (!round || !request) return look(play);

  const ref = request.kind === 'approval' ? request.args.ref : request.prompt;
  const step = plan.turns.flat().find((each) => each.ref === ref);
  if (!step) throw new Error(`it asks about a call that its model did not make: ${ref}`);
  await sleep(play.random.below(500));
  if (step.turn === plan.cancelAt) return resultOf(await requester('CancelTask', { id }));
  const matter = { step, roundId: round.roundId, request };
  return step.turn === plan.steerAt ? steer(play, matter) : decide(play, matter);
}

interface Matter {
  step: Step;
  roundId: string;
  request: RoundRequest;
}

function noted({ step, roundId, request }: Matter, response: Reply['response']): Reply {
  const rerun = 'reason' in request;
  return { ref: step.ref, ...placeOf(roundId, request), response, rerun, at: Date.now() };
}

async function steer({ diary, requester }: Play, matter: Matter): Promise<Wire> {
  const message = messageOf([{ text: steeringFor(diary.plan) }], diary.taskId);
  const answer = await requester('SendMessage', {
    message: { ...message, metadata: { steer: true } },
  });
  diary.replies.push(noted(matter, { action: 'steer' }));
  return resultOf(answer).task;
}

/** Slack does not send a click again, so a person who still sees the request clicks once more. */
async function approveInSlack(play: Play, matter: Matter): Promise<Wire> {
  const { diary, slack } = play;
  const taskId = matter.request.from?.taskId ?? diary.task.id;
  const messageOfIt = () =>
    slack
      .requestsOf(taskId)
      .findLast(
        ({ reads, buttons }) => reads.includes(matter.step.ref) && buttons.includes('Approve'),
      );
  let message = messageOfIt();
  for (; !message; message = messageOfIt()) await sleep(POLL_MS);
  const click = { ...noted(matter, { action: 'approve' }), inSlack: true };
  for (;;) {
    if (message.buttons.includes('Approve')) {
      await slack.click(message, 'Approve', 'U0APPROVER').catch(() => {});
    }
    const task = await look(play);
    const round = roundOf(task);
    if (unanswered(round, [click]).length < (round?.requests.length ?? 0)) continue;
    diary.replies.push(click);
    return task;
  }
}

async function decide(play: Play, matter: Matter): Promise<Wire> {
  const { approvers, random } = play;
  const { step, request } = matter;
  const say = async (by: Client, response: RoundResponse): Promise<Wire> =>
    resultOf(await reply(play, matter, { by, response })).task;

  if (request.kind !== 'approval') {
    return say(watcherOf(play), { action: 'respond', text: answerTo(step) });
  }
  const approver = random.pick(approvers);
  if (request.reason === 'outcome-unknown') {
    return say(approver, { action: random.pick(['approve', 'reject'] as const) });
  }
  if (step.tool === 'deploy') return approveInSlack(play, matter);
  if (step.tool !== 'pay') throw new Error(`it asks for an approval of ${step.ref}`);
  if (step.decision === 'race') return race(play, matter);
  if (step.decision !== 'edit') return say(approver, { action: step.decision });
  return say(approver, { action: 'edit', args: { ...request.args, amount: random.below(100) } });
}

async function race(play: Play, matter: Matter): Promise<Wire> {
  const [first, second] = play.approvers;
  const answers = await Promise.all([
    reply(play, matter, { by: first, response: { action: 'approve' }, untilJudged: true }),
    reply(play, matter, { by: second, response: { action: 'reject' }, untilJudged: true }),
  ]);
  const won = answers.find((answer) => 'result' in answer);
  const lost = answers.find((answer) => 'error' in answer && answer.error.code === NOT_WAITING);
  if (won && lost) return won.result.task;
  throw new Error(`two racing approvers were told ${JSON.stringify(answers)}`);
}

async function reply(
  { diary, random }: Play,
  matter: Matter,
  { by, response, untilJudged }: { by: Client; response: RoundResponse; untilJudged?: boolean },
): Promise<Answer> {
  const { roundId, request } = matter;
  const sent = noted(matter, response);
  const data = { roundId, responses: { [request.key]: response } };
  const message = messageOf([{ data }], diary.taskId);
  const configuration = { returnImmediately: random.chance(0.3) };
  for (;;) {
    const answer = await by('SendMessage', { message, configuration });
    if ('error' in answer) return answer;
    if (untilJudged && answer.result.task.metadata?.reply === 'queued') continue;
    diary.replies.push(sent);
    return answer;
  }
}
