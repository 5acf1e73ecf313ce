import { type Caller, OPERATOR_ROLE } from '../core/caller.js';
import { hasModel } from '../core/outside.js';
import type { Task } from '../core/task.js';
import { TaskError } from './errors.js';

export function requireOwner(caller: Caller, task: Task, verb: string): void {
  if (caller.id === task.caller.id || caller.roles.includes(OPERATOR_ROLE)) return;
  throw new TaskError(
    'forbidden',
    `Only whoever started the task, or an operator, may ${verb} it.`,
  );
}

export function requireModel(task: Task, purpose: string): void {
  if (!hasModel(task)) throw new TaskError('invalid', `This task has no model to ${purpose}.`);
}
