/** Fills a record with ended tasks, which no Temporal ever held. */

import { sql } from 'kysely';
import { roleTag } from '../src/core/access.js';
import type { AuditEntry } from '../src/core/audit.js';
import type { ApprovalRequest } from '../src/core/round.js';
import { Chain } from '../src/record/chain.js';
import { Database } from '../src/record/database.js';
import { saveCopies, type TaskCopy } from '../src/record/save.js';
import type { Location } from '../src/record/settings.js';
import { loadSigner } from '../src/record/signing.js';
import { hashId } from '../src/tasks/ids.js';

const BATCH = 500;
const APART_MS = 30_000;
export const LATEST = Date.UTC(2026, 0);
const KINDS = [
  { tool: 'refund', role: 'finance', verb: 'Refund' },
  { tool: 'deploy', role: 'sre', verb: 'Deploy the fix for' },
  { tool: 'ship', role: 'logistics', verb: 'Ship' },
];

export const idOf = (number: number): string => hashId('tsk', number);
export const orderOf = (number: number): string => `ORD-${100_000 + number}`;

/** Writes them as the copier does, so their chain verifies. */
export async function fill(location: Location, stateDir: string, count: number): Promise<void> {
  const database = new Database(location);
  const chain = new Chain(await loadSigner(stateDir), database.sealing);
  for (let left = count; left > 0; left -= BATCH) {
    const copies = Array.from({ length: BATCH }, (_, at) => taskNumbered(left - at));
    await saveCopies({ database, chain }, copies);
  }
  await database.close();
}

/** Adds older copies of all its tasks, under other ids and order numbers. Their chain does not verify. */
export async function multiply(location: Location, times: number): Promise<void> {
  const database = new Database(location);
  await database.read(async (db) => {
    const run = (text: string): Promise<unknown> => sql.raw(text).execute(db);
    const { tasks, length } = await db.selectFrom('head').selectAll().executeTakeFirstOrThrow();
    if (location.engine === 'sqlite') await run('pragma cache_size = -2000000');
    for (let copy = 1; copy < times; copy++) {
      const [no, ago, mark] = [copy * tasks, copy * tasks * APART_MS, (255 - copy).toString(16)];
      // Each statement must end within the time that a query is given.
      for (let first = 0; first < tasks; first += 2000) {
        await run(`insert into tasks select no + ${no}, 'tsk_${mark}' || substr(task_id, 7), first_run || ${copy},
          agent, state, caller || '-${copy}', audience, context || ${copy}, assignee, created_at - ${ago},
          status_at - ${ago}, urgency + ${ago}, run_id, events, revision, input_tokens, output_tokens,
          cached_tokens, cost_usd, content, erasure, erased_by
          from tasks where no > ${first} and no <= ${Math.min(first + 2000, tasks)}`);
        await run(`insert into entries select seq + ${copy * length}, task_no + ${no}, run_no, type, at - ${ago},
          digest, hash, id || '${mark}', content, waited_ms, actor, tool, restricted,
          replace(replace(words, 'ord-1', 'ord-${copy + 1}'), 'tsk_', 'tsk_${mark}'), kind, roles, outcome
          from entries where task_no > ${first} and task_no <= ${Math.min(first + 2000, tasks)}`);
      }
    }
    await run(`update tallies set count = count * ${times} where caller = ''`);
    await run(`update head set tasks = ${times * tasks}, length = ${times * length}`);
  });
  await database.close();
}

/** A call is approved and runs. Number 1 is the latest. A customer has ten tasks. */
function taskNumbered(number: number): TaskCopy {
  const { tool, role, verb } = KINDS[number % KINDS.length] as (typeof KINDS)[number];
  const at = (secs: number): string =>
    new Date(LATEST - number * APART_MS + secs * 1000).toISOString();
  const [taskId, order] = [idOf(number), orderOf(number)];
  const [caller, approver] = [`shop/customer-${Math.floor(number / 10)}`, `${role}-${number % 4}`];
  const message = `${verb} order ${order}.`;
  const request: ApprovalRequest = {
    kind: 'approval',
    key: tool,
    prompt: `Run ${tool}?`,
    tool,
    args: { order },
    decisions: ['approve', 'reject'],
    schema: {},
    roles: [role],
    quorum: 1,
  };
  const [actor, roundId] = ['holdpoint', 'rnd_1'];
  const approval = { roundId, key: tool, by: [approver] };
  const trail: AuditEntry[] = [
    { type: 'task.started', at: at(0), actor: caller },
    { type: 'input.requested', at: at(1), actor, roundId, request },
    {
      type: 'input.answered',
      at: at(20),
      actor: approver,
      roundId,
      request,
      response: { action: 'approve' },
    },
    { type: 'call.finished', at: at(21), actor, tool, approval, outcome: 'succeeded' },
    { type: 'task.ended', at: at(22), actor, state: 'completed' },
  ];
  return {
    task: {
      taskId,
      contextId: hashId('ctx', number),
      caller: { id: caller, roles: [] },
      metadata: {},
      agent: 'bench',
      title: message,
      createdAt: at(0),
      status: { state: 'completed', response: { text: 'Done.' }, at: at(22) },
    },
    viewers: [roleTag(role)],
    firstRunId: taskId,
    events: 32,
    message,
    runs: [{ runId: taskId, number: 0, trail }],
    hasGap: false,
  };
}
