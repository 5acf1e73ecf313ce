import { statusIn } from '../../client/link.js';
import type { TaskHandle } from '../../client/task.js';
import { printable, printableLine } from '../../client/terminal/printable.js';
import { dim, red } from '../../client/terminal/style.js';
import type { TaskDetail, TaskEvent, TranscriptEntry } from '../../core/api.js';
import type { AuditEntry } from '../../core/audit.js';
import { describeEntry } from '../../core/audit-text.js';
import { namesIn } from '../../core/caller.js';
import { isAtRest, type TaskResponse } from '../../core/task.js';
import { oneLine } from '../../core/text.js';
import { print, write } from './screen.js';
import { viewResponse } from './views.js';

/** Other parts of the output say as much. */
const UNTOLD: AuditEntry['type'][] = ['task.started', 'task.ended', 'input.requested', 'call.ran'];

/** Tells a task as it unfolds: the model's text, tools' results and decisions. */
export class Story {
  /** By round, key and actor: answers that were given at this terminal's own prompt. */
  readonly answeredHere = new Set<string>();
  /** As far as it has been told. */
  trail: AuditEntry[] = [];
  /** The model's current text, as far as it is on the screen. */
  #written = '';
  #midLine = false;
  #messages = 0;
  /** When the latest status of the events began, and the latest pause or end that was read. */
  #heardAt = '';
  #restedAt = '';

  constructor(
    readonly task: TaskHandle,
    /** For all but the response, which goes to stdout. */
    readonly stream: NodeJS.WriteStream,
  ) {}

  async tell(event: TaskEvent): Promise<void> {
    const status = statusIn(event);
    this.#heardAt = status?.at ?? this.#heardAt;
    // A quick task runs ahead of its events, and what led up to its pause has been told.
    if (event.type === 'progress' && this.#heardAt < this.#restedAt) return;
    if (event.type === 'text') this.#stream(event.append ? this.#written + event.text : event.text);
    else if (event.type === 'task' || event.type === 'progress' || (status && isAtRest(status))) {
      // Only a worker can give the transcript, and these events do not show that one runs.
      await this.#catchUp(event.type !== 'task' && status?.state !== 'canceled');
    }
  }

  /** Text that was streamed already is not printed again. */
  finish(response: TaskResponse): void {
    if ('text' in response && this.#midLine) this.#stream(response.text);
    else if (!('text' in response && response.text === this.#written)) this.#respond(response);
    this.endLine();
  }

  say(text: string, stream = this.stream): void {
    this.endLine();
    print(text, stream);
  }

  #respond(response: TaskResponse): void {
    this.endLine();
    if (process.stdout.isTTY) print('');
    print(viewResponse(response));
  }

  /** Printed text cannot be taken back, so a pipe gets the response alone. */
  #stream(text: string): void {
    if (!process.stdout.isTTY || text === this.#written) return;
    const goesOn = this.#written !== '' && text.startsWith(this.#written);
    if (!goesOn) this.endLine();
    write(goesOn ? printable(text.slice(this.#written.length)) : `\n${printable(text)}`);
    this.#written = text;
    this.#midLine = true;
  }

  endLine(): void {
    if (this.#midLine) write('\n');
    this.#midLine = false;
  }

  async #catchUp(withResults: boolean): Promise<void> {
    // The story is a courtesy: no failure to tell it may end the wait.
    const detail = await this.task.get().catch(() => undefined);
    if (!detail) return;
    const news = detail.trail.slice(this.trail.length);
    this.trail = detail.trail;
    const nameOf = namesIn(detail.trail);
    for (const entry of news.filter((each) => this.#isNews(each, detail))) {
      this.say(dim(printableLine(describeEntry(entry, nameOf))));
    }
    if (isAtRest(detail.status)) this.#restedAt = detail.status.at;
    if (withResults && detail.oversees) await this.#tellResults();
  }

  #isNews(entry: AuditEntry, { oversees }: TaskDetail): boolean {
    if (entry.type === 'call.finished') return !oversees;
    if (entry.type !== 'input.answered') return !UNTOLD.includes(entry.type);
    return !this.answeredHere.has(`${entry.roundId} ${entry.request.key} ${entry.actor}`);
  }

  async #tellResults(): Promise<void> {
    const page = await this.task.transcript({ from: this.#messages }).catch(() => undefined);
    if (!page) return;
    this.#messages = page.next;
    for (const line of page.entries.flatMap(viewResult)) this.say(line);
  }
}

function viewResult(entry: TranscriptEntry): string[] {
  if (entry.role !== 'tool' || entry.toolName === 'tool-request-input') return [];
  const width = process.stderr.columns || 120;
  const line = oneLine(
    printableLine(`${entry.toolName} → ${oneLine(entry.text, width)}`),
    width - 1,
  );
  return [entry.isError ? red(line) : dim(line)];
}
