import type { TaskQuery, TranscriptPage } from '../../core/api.js';
import type { AuditEntry } from '../../core/audit.js';
import type { Caller } from '../../core/caller.js';
import type { Task, TaskPage } from '../../core/task.js';

/** Whose view it is: only the tasks of these agents that the caller may see. */
export interface Viewer {
  caller: Caller;
  agents: string[];
}

export interface ListRequest extends Omit<TaskQuery, 'agent'> {
  pageSize: number;
  /** Only tasks whose status is from this time or later, in milliseconds. */
  statusSince?: number;
  /** With the state `input-required`: also those whose requests have only risen, and are listed where they are asked. */
  withRisen?: boolean;
}

/** A task's id is free again once Temporal has dropped the task, so its first run is part of its name. */
export interface TaskKey {
  taskId: string;
  firstRunId: string;
}

export type ArchivedPage = Pick<TranscriptPage, 'entries' | 'next'>;

/** A task with its first message and its whole trail. It is all that is left once Temporal has dropped it. */
export interface TaskStory {
  task: Task;
  message: string;
  trail: AuditEntry[];
}

/**
 * What tasks need of the record. It may lag, so no verdict ever depends on it. While its database is
 * away, a method throws a `TaskError` that is `unavailable`, unless it says otherwise.
 */
export interface TaskIndex {
  list(request: ListRequest, viewer: Viewer): Promise<TaskPage>;
  /** The latest task of that id, if the viewer may see it. */
  archived(taskId: string, viewer: Viewer): Promise<TaskStory | undefined>;
  /** The entries of the task's runs that are numbered below `beforeRun`, for everyone. */
  trail(task: TaskKey, beforeRun: number): Promise<AuditEntry[]>;
  /** A caller has been shown the task, so their next list must not be behind it. */
  shown(task: Task): void;
  /** What it keeps of the transcript of earlier runs, from the position `from` or the first after it. */
  transcript(task: TaskKey, from: number): Promise<ArchivedPage | undefined>;
  /** False, and at once, while the database is away. */
  wasErased(taskId: string): Promise<boolean>;
}
