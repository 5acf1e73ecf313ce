/** The thread that runs a component once, and reports how that ended. */

import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../../../src/core/errors.js';
import { formatBytes } from '../../../src/core/limits.js';
import { digestOf, type Ending, type Job } from './protocol.js';
import { wasiImports } from './wasi.js';

/** Node's own types leave it out. */
declare const WebAssembly: {
  Module: new (bytes?: Uint8Array) => object;
  Instance: new (module: object, imports?: object) => { exports: Record<string, unknown> };
  Memory: new () => { buffer: ArrayBuffer };
};

interface ToolResult {
  status: 'passed' | 'failed' | 'error';
  summary?: string;
  data?: string;
  dataPath?: string;
  truncated: boolean;
}

/** Far past any limit on a result or a question, and yet cheap for the worker to receive. */
const MAX_TEXT = 8 * 2 ** 20;
const MAX_PRINTED = 4096;

const { component, shim, input, answers, access, limits }: Job = workerData;
const instances: InstanceType<typeof WebAssembly.Instance>[] = [];
let printed = Buffer.alloc(0);
let position = 0;

try {
  finish(endingOf(await runComponent()));
} catch (error) {
  finish({ type: 'crashed', reason: explainCrash(error) });
}

async function runComponent(): Promise<ToolResult> {
  const source = Buffer.from(component.glue).toString('base64');
  const { instantiate } = await import(`data:text/javascript;base64,${source}`);
  const imports = {
    ...wasiImports(await import(shim), access, {
      print(bytes) {
        printed = Buffer.concat([printed, bytes.subarray(-MAX_PRINTED)]).subarray(-MAX_PRINTED);
      },
      exit: () => finish({ type: 'crashed', reason: 'The tool exited without a result.' }),
    }),
    'murmur:task/task': { requestInput },
    // A task's stream carries the model's text alone.
    'murmur:text/chunks': { emitChunk() {}, emitThinkingChunk() {} },
  };
  const compile = (name: string) => new WebAssembly.Module(component.cores[name]);
  const exports = instantiate(compile, imports, instantiateCore);
  return exports[component.entry].run({ data: input });
}

function instantiateCore(module: object, imports?: object): object {
  if (instances.length === limits.instances) {
    throw new Error(`it passed its limit of ${limits.instances} instances`);
  }
  const instance = new WebAssembly.Instance(module, imports);
  instances.push(instance);
  return instance;
}

/** An answer is good only for the very question that it was given to, in the same place. */
function requestInput(prompt: string): string {
  const answer = answers[position];
  if (answer?.questionDigest !== digestOf(prompt)) {
    finish({ type: 'asks', prompt: prompt.slice(0, MAX_TEXT), position });
  }
  position += 1;
  return answer.text;
}

function endingOf({ status, summary, data, dataPath, truncated }: ToolResult): Ending {
  const rest = dataPath ? ` The whole is in ${dataPath}.` : '';
  const note = truncated ? `\n[The tool cut its result here.${rest}]` : '';
  const passed = status === 'passed';
  const text = data ?? summary ?? (passed ? undefined : 'The tool failed, and gave no reason.');
  return { type: 'returned', passed, text: text && (text + note).slice(0, MAX_TEXT) };
}

/** A component that is refused memory just traps, so the limit is named if it is the likely cause. */
function explainCrash(error: unknown): string {
  const cause = messageOf(error).slice(0, 500);
  const nearLimit = instances
    .flatMap(({ exports }) => Object.values(exports))
    .some(
      (each) =>
        each instanceof WebAssembly.Memory && each.buffer.byteLength > limits.memoryBytes / 2,
    );
  const saidSo = /memory allocation of \d+ bytes failed|out of memory/i.test(`${printed} ${cause}`);
  const hint = ` It seems to have reached its memory limit of ${formatBytes(limits.memoryBytes)}.`;
  return `The tool crashed: ${cause}.${nearLimit || saidSo ? hint : ''}`;
}

/** Never returns or throws, so the component cannot take one more step, even by catching. */
function finish(ending: Ending): never {
  parentPort?.postMessage({ ...ending, printed: printed.toString() });
  for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}
