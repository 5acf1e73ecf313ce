// @ts-nocheck: tests have no types, and the type-checked soak imports this.
/** Block Kit's rules, as Slack's reference gives them, for the blocks that the fake knows. It refuses any other. */

import { z } from 'zod';

const text = (max: number, min = 1) => z.string().min(min).max(max);

/** Slack would read a bare `<` as the start of a mention or a link. */
const escapedText = (max: number) => text(max).regex(/^[^<>]*$/, 'has an unescaped < or >');

const plain = (max: number) =>
  z.strictObject({
    type: z.literal('plain_text'),
    text: escapedText(max),
    emoji: z.boolean().optional(),
  });
const mrkdwn = (max: number) =>
  z.strictObject({ type: z.literal('mrkdwn'), text: text(max), verbatim: z.boolean().optional() });
const anyText = (max: number) => z.discriminatedUnion('type', [plain(max), mrkdwn(max)]);

const id = text(255);
const option = z.strictObject({ text: plain(75), value: text(150) });
const options = z.array(option).min(1).max(100);
const among = (all, chosen) => all.some((each) => JSON.stringify(each) === JSON.stringify(chosen));
const distinct = (key: string) => (items) => {
  const ids = items.flatMap((item) => item[key] ?? []);
  return new Set(ids).size === ids.length;
};

const button = z.strictObject({
  type: z.literal('button'),
  action_id: id,
  text: plain(75),
  value: text(2000).optional(),
  style: z.enum(['primary', 'danger']).optional(),
  confirm: z
    .strictObject({ title: plain(100), text: plain(300), confirm: plain(30), deny: plain(30) })
    .optional(),
});

const inputElement = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('plain_text_input'),
    action_id: id,
    multiline: z.boolean().optional(),
    initial_value: text(3000).optional(),
  }),
  z
    .strictObject({
      type: z.literal('static_select'),
      action_id: id,
      options,
      initial_option: option.optional(),
    })
    .refine(
      (menu) => !menu.initial_option || among(menu.options, menu.initial_option),
      'initial_option is no option',
    ),
  z
    .strictObject({
      type: z.literal('multi_static_select'),
      action_id: id,
      options,
      initial_options: options.optional(),
    })
    .refine(
      (menu) => (menu.initial_options ?? []).every((each) => among(menu.options, each)),
      'initial_options are no options',
    ),
]);

const style = z.strictObject({ bold: z.boolean() }).optional();
const richElement = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('text'), text: z.string().min(1), style }),
  z.strictObject({ type: z.literal('link'), url: z.url(), text: z.string().min(1).optional() }),
  z.strictObject({
    type: z.literal('date'),
    timestamp: z.int(),
    format: z.string(),
    fallback: z.string().optional(),
  }),
]);

const block_id = id.optional();
const shown = [
  z.strictObject({ type: z.literal('section'), block_id, text: anyText(3000) }),
  z.strictObject({
    type: z.literal('context'),
    block_id,
    elements: z.array(anyText(3000)).min(1).max(10),
  }),
  z.strictObject({
    type: z.literal('actions'),
    block_id,
    elements: z.array(button).min(1).max(25).refine(distinct('action_id'), 'repeats an action_id'),
  }),
  z.strictObject({
    type: z.literal('rich_text'),
    block_id,
    elements: z
      .array(
        z.strictObject({
          type: z.enum(['rich_text_section', 'rich_text_preformatted']),
          elements: z.array(richElement).min(1),
        }),
      )
      .min(1),
  }),
] as const;

const input = z.strictObject({
  type: z.literal('input'),
  block_id,
  label: plain(2000),
  hint: plain(2000).optional(),
  optional: z.boolean().optional(),
  element: inputElement,
});

export const messageBlocks = z
  .array(z.discriminatedUnion('type', shown))
  .max(50)
  .refine(distinct('block_id'), 'repeats a block_id');

export const modal = z
  .strictObject({
    type: z.literal('modal'),
    title: plain(24),
    submit: plain(24).optional(),
    close: plain(24).optional(),
    callback_id: id.optional(),
    private_metadata: text(3000, 0).optional(),
    blocks: z
      .array(z.discriminatedUnion('type', [...shown, input]))
      .max(100)
      .refine(distinct('block_id'), 'repeats a block_id'),
  })
  .refine(
    (view) => view.submit || view.blocks.every(({ type }) => type !== 'input'),
    'has inputs and no submit',
  );

/** What a person reads in some blocks. */
export function readBlocks(blocks): string {
  const unescaped = (typed: string) =>
    typed.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
  const read = (node): string => {
    if (node.type === 'plain_text' || node.type === 'mrkdwn') return unescaped(node.text);
    if (node.type === 'text') return node.text;
    if (node.type === 'link') return `${node.text} (${node.url})`;
    if (node.type === 'date') return node.fallback;
    if (node.type === 'input') return read(node.label);
    if (node.type === 'button') return `[${read(node.text)}]`;
    if (node.text) return read(node.text);
    return node.elements.map(read).join(node.type === 'rich_text' ? '\n' : '');
  };
  return blocks.map(read).join('\n');
}

export function buttonsIn(blocks) {
  return blocks.flatMap((block) => (block.type === 'actions' ? block.elements : []));
}
