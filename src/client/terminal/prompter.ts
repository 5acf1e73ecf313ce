import * as clack from '@clack/prompts';
import { LeftWaiting } from '../errors.js';
import { printableLine } from './printable.js';

export interface Choice<T> {
  value: T;
  label: string;
}

export interface TextOptions {
  initial?: string;
  placeholder?: string;
  secret?: boolean;
  /** What is wrong with the text, if anything. */
  validate?(text: string): string | undefined;
}

/** On stderr, so that stdout can be redirected and hold only the result. */
const output = process.stderr;

/**
 * Asks a person, and makes every label printable. A prompt throws the signal's reason if that
 * aborts, and `LeftWaiting` if the person leaves.
 */
export class Prompter {
  constructor(readonly signal: AbortSignal) {}

  /** `view` is printable already. */
  show(view: string): void {
    clack.log.message(view, { output });
  }

  tell(level: 'success' | 'warn' | 'error', message: string): void {
    clack.log[level](printableLine(message), { output });
  }

  async choose<T>(message: string, choices: Choice<T>[], initialValue = 0): Promise<T> {
    const options = optionsOf(choices);
    const index = await this.#ask<number>(message, (common) =>
      clack.select({ ...common, options, initialValue, maxItems: 12 }),
    );
    return (choices[index] as Choice<T>).value;
  }

  async chooseSome<T>(message: string, choices: Choice<T>[], initial: T[] = []): Promise<T[]> {
    const options = optionsOf(choices);
    const initialValues = choices.flatMap(({ value }, at) => (initial.includes(value) ? at : []));
    const indexes = await this.#ask<number[]>(message, (common) =>
      clack.multiselect({ ...common, options, initialValues, required: false, maxItems: 12 }),
    );
    return choices.filter((_, at) => indexes.includes(at)).map(({ value }) => value);
  }

  /** It starts on no, so that a stray Enter is never consent. */
  confirm(message: string): Promise<boolean> {
    return this.#ask<boolean>(message, (common) =>
      clack.confirm({ ...common, initialValue: false }),
    );
  }

  async text(message: string, options: TextOptions = {}): Promise<string> {
    const { initial: initialValue, placeholder, secret } = options;
    const validate = (text = ''): string | undefined => {
      const problem = options.validate?.(text);
      return problem && printableLine(problem);
    };
    const text = await this.#ask<string | undefined>(message, (common) =>
      secret
        ? clack.password({ ...common, validate, clearOnError: true })
        : clack.text({ ...common, validate, initialValue, placeholder }),
    );
    return text ?? '';
  }

  async #ask<T>(
    message: string,
    prompt: (common: clack.CommonOptions & { message: string }) => Promise<T | symbol>,
  ): Promise<T> {
    this.signal.throwIfAborted();
    // The library goes on listening to a signal after its prompt, and takes no notice of Ctrl-D.
    const open = new AbortController();
    const close = (): void => open.abort();
    const onKey = (key: string): unknown => key === '\x04' && close();
    this.signal.addEventListener('abort', close);
    process.stdin.on('keypress', onKey).on('end', close);
    try {
      const answer = await prompt({ message: printableLine(message), output, signal: open.signal });
      this.signal.throwIfAborted();
      if (clack.isCancel(answer)) throw new LeftWaiting();
      return answer as T;
    } finally {
      this.signal.removeEventListener('abort', close);
      process.stdin.off('keypress', onKey).off('end', close);
    }
  }
}

function optionsOf(choices: Choice<unknown>[]): Choice<number>[] {
  return choices.map(({ label }, value) => ({ value, label: printableLine(label) }));
}
