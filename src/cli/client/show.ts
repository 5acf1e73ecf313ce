import { hasCode } from '../../client/errors.js';
import type { TaskHandle, Transcript } from '../../client/task.js';
import {
  commentsOf,
  describeCost,
  describeGrant,
  filesOf,
  hasSubTasks,
  OWN_CLAIM,
  reportedIn,
  SPEAKERS,
} from '../../client/task-text.js';
import { printable, printableJson, printableLine } from '../../client/terminal/printable.js';
import { viewRows } from '../../client/terminal/request-view.js';
import { bold, dim, duration, localTime, red } from '../../client/terminal/style.js';
import type { TaskDetail, TranscriptEntry } from '../../core/api.js';
import { describeEntry } from '../../core/audit-text.js';
import { displayActor, displayName, namesIn } from '../../core/caller.js';
import { describeChain } from '../../core/delegation.js';
import type { Comment } from '../../core/notes.js';
import { hasModel } from '../../core/outside.js';
import { hasEnded, type TaskUsage } from '../../core/task.js';
import { textOf, type Usage } from '../../core/transcript.js';
import {
  type ClientOptions,
  type Connection,
  findTask,
  hasSeveralAgents,
  openConnection,
} from './connection.js';
import { EXIT, type Exit } from './exit.js';
import { viewFiles } from './files.js';
import { print, printJson, remark } from './screen.js';
import { readTree, viewTree } from './tree.js';
import { viewFailure, viewOpenRequest, viewResponse, viewWaiting } from './views.js';

const RESULT_LENGTH = 1000;

export async function show(id: string, options: ClientOptions): Promise<Exit> {
  const connection = await openConnection(options);
  const task = await findTask(connection, id);
  const detail = await task.get();
  const isOutside = detail.outside === 'request';
  const transcript = detail.oversees && !isOutside ? await transcriptOf(task) : undefined;
  const tree = hasSubTasks(detail) ? await readTree(task) : undefined;
  if (options.json) {
    const { entries, turns, usage = detail.usage } = transcript ?? {};
    printJson({ ...detail, transcript: entries, turns, usage, tree });
    return EXIT.done;
  }

  const conversation = transcript?.entries ?? [{ role: 'user', text: detail.message }];
  const nameOf = namesIn(detail.trail);
  const trail = detail.trail.map(
    (entry) => `${dim(localTime(entry.at))}  ${printableLine(describeEntry(entry, nameOf))}`,
  );
  const comments = commentsOf(detail).map(rowOfComment);
  const files = filesOf(detail);
  const sections = [
    viewFacts(detail, await hasSeveralAgents(connection), transcript),
    ...(tree && tree.length > 1 ? [viewTree(tree)] : []),
    isOutside
      ? viewReported(detail)
      : `${bold('Conversation')}\n${viewRows(conversation.flatMap(rowsOf))}`,
    ...(comments.length > 0 ? [`${bold('Comments')}\n${viewRows(comments)}`] : []),
    `${bold('Trail')}\n${trail.join('\n')}`,
    ...(files.length > 0 ? [viewFiles(connection, detail.taskId, files)] : []),
    ...viewStatus(connection, detail),
  ];
  print(sections.join('\n\n'));
  return EXIT.done;
}

function viewReported(task: TaskDetail): string {
  const rows = reportedIn(task).map(({ role, text }): [string, string] => [
    SPEAKERS[role],
    printable(text),
  ]);
  const heading = `${bold('Context')} ${dim("on the outside agent's own word")}`;
  return `${heading}\n${viewRows([['Title', printable(task.message)], ...rows])}`;
}

async function transcriptOf(task: TaskHandle): Promise<Transcript | undefined> {
  try {
    return await task.transcript();
  } catch (error) {
    if (!hasCode(error, 'unavailable')) throw error;
    remark('No worker answered, so only the first message of the conversation is shown.');
    return undefined;
  }
}

function viewFacts(task: TaskDetail, withAgent: boolean, transcript?: Transcript): string {
  const { taskId, status, caller, createdAt, usage = transcript?.usage } = task;
  const age = duration(Date.now() - Date.parse(status.at));
  const metadata = Object.keys(task.metadata).length > 0 && printableJson(task.metadata, 0);
  return viewRows([
    ['Task', bold(printableLine(taskId))],
    ['Agent', withAgent && printableLine(task.agent)],
    ['State', hasEnded(status) ? `${status.state} ${age} ago` : `${status.state} for ${age}`],
    ['Started', `${localTime(createdAt)} by ${printableLine(displayName(caller))}`],
    ['Chain', task.parentId && printableLine(describeChain(task) ?? '')],
    ['Parent', task.parentId && printableLine(task.parentId)],
    ['Remote', task.remote && printableLine(`${task.remote.origin} ${task.remoteTaskId ?? ''}`)],
    ['Retry of', task.retryOf && printableLine(task.retryOf)],
    ['Assignee', task.assignee && printableLine(task.assigneeName ?? task.assignee)],
    ['Metadata', metadata],
    ['Tokens', usage && hasModel(task) && viewUsage(usage)],
    ['Cost', describeCost(task)],
    [
      'Standing',
      !hasEnded(status) &&
        task.grants?.map((grant) => printableLine(describeGrant(grant, task))).join('\n'),
    ],
    ['Archived', task.archived && "Temporal no longer keeps it. This is the record's copy."],
    ['Run', task.runUrl && printableLine(task.runUrl)],
  ]);
}

function viewUsage(usage: Usage & Pick<TaskUsage, 'estimated'>): string {
  const { inputTokens, outputTokens, cachedInputTokens, estimated } = usage;
  const cached = cachedInputTokens ? ` (${cachedInputTokens} cached)` : '';
  return `${estimated ? 'about ' : ''}${inputTokens} in${cached}, ${outputTokens} out`;
}

function rowsOf(entry: TranscriptEntry): [string, string][] {
  if (entry.role === 'user') return [['User', printable(entry.text)]];
  if (entry.role === 'tool') {
    const rest = entry.text.length > RESULT_LENGTH ? '… (--json has it whole)' : '';
    const text = printable(`${entry.toolName} → ${entry.text.slice(0, RESULT_LENGTH)}${rest}`);
    return [[entry.isError ? 'Error' : 'Result', entry.isError ? text.replace(/.+/g, red) : text]];
  }
  if (entry.summary) {
    return [
      [
        'Summary',
        `${dim('From here on, the model was sent this in place of the turns above.')}\n${printable(textOf(entry))}`,
      ],
    ];
  }
  return entry.content.flatMap((part): [string, string][] => {
    if (part.type === 'reasoning') return [];
    if (part.type === 'text') return [['Agent', printable(part.text)]];
    return [['Call', `${printableLine(part.toolName)} ${printableJson(part.input, 0)}`]];
  });
}

function rowOfComment(comment: Comment): [string, string] {
  const { text, ask, explains, failed } = comment;
  if (failed) return ['No answer', printable(text)];
  if (explains) return ['Agent', `${dim(OWN_CLAIM)}\n${printable(text)}`];
  return [
    ask ? 'Question' : 'Comment',
    `${dim(printableLine(displayActor(comment)))}\n${printable(text)}`,
  ];
}

/** Last, where the eye rests once the rest has scrolled by. */
function viewStatus(connection: Connection, task: TaskDetail): string[] {
  const { status, trail } = task;
  if (status.state === 'input-required') {
    const { roundId, requests } = status.round;
    return requests.map((request) =>
      viewOpenRequest(connection, { task, roundId, trail }, request),
    );
  }
  if (status.state === 'working' && status.waiting)
    return [viewRows([['Now', viewWaiting(status.waiting)]])];
  if (status.state === 'working' && status.message)
    return [viewRows([['Now', printable(status.message)]])];
  if (status.state === 'completed')
    return [viewRows([['Response', viewResponse(status.response)]])];
  return hasEnded(status) ? [viewRows([['Outcome', viewFailure(status)]])] : [];
}
