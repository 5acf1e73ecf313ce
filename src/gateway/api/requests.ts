import { z } from 'zod';
import { isFitAssignee } from '../../core/access.js';
import {
  type AuditQuery,
  type NewErasure,
  type NewReply,
  type NewTask,
  TASK_ORDERS,
  type TaskQuery,
} from '../../core/api.js';
import { ENTRY_TYPES } from '../../core/audit.js';
import { LIMITS } from '../../core/limits.js';
import { TASK_STATES } from '../../core/task.js';
import { id, metadata, pinnedResponses } from '../schemas.js';

const time = z.iso.datetime({ offset: true });

const words = z.string().max(LIMITS.searchLength);

export const span = z.strictObject({ from: time.optional(), to: time.optional() });

export const taskParams = z.object({ id });

export const taskQuery = span.extend({
  agent: id.optional(),
  state: z.enum(['live', 'ended', ...TASK_STATES]).optional(),
  assignee: id.optional(),
  idPrefix: id.optional(),
  q: words.optional(),
  tool: id.optional(),
  caller: z.string().min(1).max(LIMITS.searchLength).optional(),
  contextId: id.optional(),
  kind: z.enum(['question', 'approval', 'form', 'url']).optional(),
  answerable: z.stringbool({ truthy: ['true'], falsy: ['false'] }).optional(),
  sort: z.enum(TASK_ORDERS).optional(),
  pageSize: z.coerce.number().int().min(1).max(100).default(50),
  pageToken: z.string().optional(),
}) satisfies z.ZodType<TaskQuery>;

export const transcriptQuery = z.strictObject({
  from: z.coerce.number().int().nonnegative().default(0),
});

export const insightsQuery = span.extend({ agent: id.optional() });

export const auditQuery = insightsQuery.extend({
  q: words.optional(),
  actor: taskQuery.shape.caller,
  tool: id.optional(),
  type: z.enum(ENTRY_TYPES).optional(),
  sort: z.enum(['newest', 'oldest']).optional(),
  pageSize: z.coerce.number().int().min(1).max(1000).default(200),
  pageToken: z.string().optional(),
}) satisfies z.ZodType<AuditQuery>;

export const newErasure = z
  .strictObject({
    taskIds: z
      .array(z.string().regex(/^tsk_\w{1,64}$/, "Expected a task's id"))
      .min(1)
      .max(1000)
      .optional(),
    caller: taskQuery.shape.caller,
    contextId: id.optional(),
    dryRun: z.boolean().optional(),
    idempotencyKey: id.optional(),
  })
  .refine(
    ({ taskIds, caller, contextId }) => [taskIds, caller, contextId].filter(Boolean).length === 1,
    'Give exactly one of taskIds, caller and contextId',
  ) satisfies z.ZodType<NewErasure>;

export const fileId = z.string().regex(/^[0-9a-f]{64}$/, "Expected a file's id");

export const fileName = z.string().min(1).max(LIMITS.fileNameLength);

export const newTask = z.strictObject({
  agent: id.optional(),
  text: z.string().regex(/\S/, 'Say what the agent should do'),
  idempotencyKey: id,
  contextId: id.optional(),
  metadata: metadata.optional(),
  files: z
    .array(z.object({ id: fileId, name: fileName.optional(), mediaType: id.optional() }))
    .max(LIMITS.taskFiles)
    .optional(),
}) satisfies z.ZodType<NewTask>;

export const newReply = pinnedResponses.extend({
  idempotencyKey: id,
}) satisfies z.ZodType<NewReply>;

/** `null` takes the assignment away. */
export const assignment = z.strictObject({
  assignee: id
    .refine(
      isFitAssignee,
      `Expected at most ${LIMITS.assigneeLength} characters once percent-encoded`,
    )
    .nullable(),
});
