/** A task's files as a tool has them: those that it reads, and those that it gives. */

import { z } from 'zod';
import type { Attachment, TaskFile } from '../../src/agents/authoring/tool.js';
import { exactly, parseShape } from '../../src/agents/user-code/shape.js';
import { messageOf } from '../../src/core/errors.js';
import { type FileRef, newAmong } from '../../src/core/files.js';
import { LIMITS } from '../../src/core/limits.js';
import type { TaskContext } from '../../src/core/task.js';
import type { FileStore } from '../../src/tasks/files.js';
import type { Secrets } from './secrets.js';

const AttachmentShape = exactly({
  name: z.string().min(1).max(LIMITS.fileNameLength),
  mediaType: z.string().optional(),
  bytes: z.union(
    [z.string(), z.instanceof(Uint8Array), z.instanceof(ArrayBuffer)],
    'expected bytes, or text',
  ),
});

/** A copy of the task's context, whose files can be read. */
export function contextFor(
  task: TaskContext,
  store: FileStore,
): TaskContext & { files: TaskFile[] } {
  return {
    ...structuredClone(task),
    files: (task.files ?? []).map((file) => readable(file, store)),
  };
}

function readable(file: FileRef, store: FileStore): TaskFile {
  const bytes = (): Promise<Buffer> => store.read(file.id);
  return { ...file, bytes, text: async () => new TextDecoder().decode(await bytes()) };
}

/** The files that one run of a tool gives. */
export class Attachments {
  readonly #storing: Promise<FileRef | undefined>[] = [];
  #count = 0;

  constructor(
    readonly store: FileStore,
    readonly giver: {
      task: Pick<TaskContext, 'taskId' | 'files'>;
      tool: string;
      restricted?: boolean;
      secrets: Secrets;
    },
  ) {}

  readonly attach = async (attachment: Attachment): Promise<TaskFile> => {
    const storing = this.#put(attachment);
    this.#count++;
    this.#storing.push(storing.catch(() => void this.#count--));
    return readable(await storing, this.store);
  };

  /** Those that were stored and are new to the task, also if the tool did not wait for that. */
  async stored(): Promise<FileRef[]> {
    const files = (await Promise.all(this.#storing)).flatMap((file) => file ?? []);
    return newAmong(files, this.giver.task.files ?? []);
  }

  async #put(attachment: Attachment): Promise<FileRef> {
    const { task, tool, restricted, secrets } = this.giver;
    try {
      const { name, mediaType, bytes } = parseShape(AttachmentShape, attachment);
      if ((task.files?.length ?? 0) + this.#count >= LIMITS.taskFiles) {
        throw new Error(`A task is limited to ${LIMITS.taskFiles} files.`);
      }
      return await this.store.put(task.taskId, {
        name: secrets.redactText(name),
        mediaType,
        bytes:
          typeof bytes === 'string'
            ? Buffer.from(secrets.redactText(bytes))
            : new Uint8Array(bytes),
        tool,
        ...(restricted && { restricted }),
      });
    } catch (error) {
      throw new Error(`The file was not attached: ${messageOf(error)}`);
    }
  }
}
