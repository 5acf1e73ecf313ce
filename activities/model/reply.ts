import type { LanguageModelV3StreamPart, SharedV3Warning } from '@ai-sdk/provider';
import type { AssistantPart } from '../../src/core/transcript.js';

type StreamPart<Type> = Extract<LanguageModelV3StreamPart, { type: Type }>;
type Block = Exclude<AssistantPart, { type: 'tool-call' }>;

/** A call as the model wrote it: its id may clash, and its arguments may be any text. */
export type RawCall = Extract<AssistantPart, { type: 'tool-call' }> & { input: string };

/** All that a provider streamed, not yet judged. */
export interface Reply {
  parts: (Block | RawCall)[];
  /** Absent if the stream broke off. */
  finish?: StreamPart<'finish'>;
  warnings: SharedV3Warning[];
  /** How much text, reasoning and arguments came, also of calls that were never completed. */
  streamedBytes: number;
}

/** Fills `reply` as the stream comes. Throws an error that arrives in it as it came: it may be any value. */
export async function readReply(
  stream: ReadableStream<LanguageModelV3StreamPart>,
  reply: Reply,
  onText: (text: string) => void,
): Promise<void> {
  const open = new Map<string, Block>();

  for await (const part of stream) {
    if ('delta' in part) reply.streamedBytes += Buffer.byteLength(part.delta);
    switch (part.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end': {
        const type = part.type.startsWith('text') ? 'text' : 'reasoning';
        const key = `${type} ${part.id}`;
        let block = open.get(key);
        if (!block || part.type.endsWith('start')) {
          block = { type, text: '' } as Block;
          open.set(key, block);
          reply.parts.push(block);
        }
        if ('delta' in part) block.text += part.delta;
        if (part.type === 'text-delta') onText(part.delta);
        block.providerOptions = optionsOf(part) ?? block.providerOptions;
        break;
      }
      case 'tool-call': {
        if (part.providerExecuted) break;
        const { type, toolCallId, toolName, input } = part;
        reply.parts.push({ type, toolCallId, toolName, input, providerOptions: optionsOf(part) });
        break;
      }
      case 'stream-start':
        reply.warnings = part.warnings;
        break;
      case 'finish':
        reply.finish = part;
        break;
      case 'error':
        throw part.error;
    }
  }
}

/** What a provider attaches to a part, such as a signature, is what it wants back with it. */
function optionsOf(part: { providerMetadata?: unknown }): AssistantPart['providerOptions'] {
  return part.providerMetadata as AssistantPart['providerOptions'];
}
