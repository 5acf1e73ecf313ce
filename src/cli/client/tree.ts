import { hasCode } from '../../client/errors.js';
import type { TaskHandle } from '../../client/task.js';
import { describeCost, describeTreeCost } from '../../client/task-text.js';
import { printableLine } from '../../client/terminal/printable.js';
import { bold, dim } from '../../client/terminal/style.js';
import { nameOfAgent } from '../../core/delegation.js';
import type { Task } from '../../core/task.js';
import { oneLine } from '../../core/text.js';
import { shortId } from './connection.js';
import { remark } from './screen.js';

/** The task and those below it, or none if the record is away. */
export async function readTree(task: TaskHandle): Promise<Task[]> {
  try {
    return await task.tree();
  } catch (error) {
    if (!hasCode(error, 'unavailable')) throw error;
    remark('The record did not answer, so the sub-agents are not shown.');
    return [];
  }
}

export function viewTree(tasks: Task[]): string {
  const top = tasks[0]?.chain?.length ?? 0;
  const lines = tasks.map((task) => {
    const { taskId, status, title, remote, chain = [] } = task;
    const cost = describeCost(task);
    const facts = [status.state, remote && 'remote', cost && `cost ${cost}`, oneLine(title, 60)];
    const name = '  '.repeat(chain.length - top) + printableLine(nameOfAgent(task));
    return `${dim(shortId(taskId))}  ${name}  ${dim(printableLine(facts.filter(Boolean).join(' · ')))}`;
  });
  const cost = describeTreeCost(tasks);
  return [bold('Delegations'), ...lines, ...(cost ? [`Total cost ${cost}`] : [])].join('\n');
}
