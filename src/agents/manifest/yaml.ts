import {
  type Alias,
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  type Scalar,
  visit,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { formatBytes, LIMITS } from '../../core/limits.js';
import { isExact, whyInexact } from '../../core/numbers.js';
import { Field, type Lines } from './field.js';
import type { Report } from './report.js';

/** The one key whose content has no schema, so that YAML's own types must stand. */
const FREE_FORM = 'provider_options';

export const FENCED = 'this is a Markdown fence. Keep only the YAML between the fences.';
const FENCE = /^(```|~~~)/;

const QUOTE = 'Put the value in quotes.';
const ALIGN =
  'Check the indentation of this line and the next, and quote any value that holds ": ".';
const FIXES: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: 'Use single quotes around a value with backslashes.',
  BAD_SCALAR_START: QUOTE,
  MISSING_CHAR: 'Check the quotes, brackets and indentation here.',
  MULTIPLE_DOCS: 'Remove the "---" line, or all that follows it.',
  RESOURCE_EXHAUSTION: 'Nest less deeply.',
  TAB_AS_INDENT: 'Indent with spaces.',
  TAG_RESOLVE_FAILED: QUOTE,
};

/**
 * Reads YAML into values that know their lines. Numbers and booleans stay as the text that was
 * typed, for the schema to convert: `1.10` is a version, and `0042` may be a token.
 */
export function readYaml(source: string, report: Report): Field {
  const counter = new LineCounter();
  // The library's own check for repeated keys is quadratic, and does not name the first of them.
  const document = parseDocument(source, {
    lineCounter: counter,
    prettyErrors: false,
    uniqueKeys: false,
  });
  const lineAt = (offset: number): number => counter.linePos(offset).line;
  const lineOf = (node: unknown): number => lineAt((isNode(node) && node.range?.[0]) || 0);
  const giveUp = (line: number, text: string): never => {
    report.refuseLine(line, text);
    throw report.toError();
  };

  // Later syntax errors are mostly echoes of the first.
  const [broken] = [
    ...document.errors,
    ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED'),
  ];
  const fence = fenceIn(source, document);
  if (fence) giveUp(fence, `Bad YAML: ${FENCED}`);
  if (broken) giveUp(lineAt(broken.pos[0]), explain(broken, source));

  const lines: Lines = new WeakMap();
  const anchors = new Map<string, Node>();
  const targets = new Map<Alias, Node | undefined>();
  visit(document, {
    Node(_key, node) {
      if (isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  let size = 0;
  let count = 0;

  function read(node: unknown, depth: number, typed: boolean): Json {
    size += isScalar(node) ? (node.source?.length ?? 0) : 0;
    if (
      size > LIMITS.manifestBytes ||
      ++count > LIMITS.manifestValues ||
      depth > LIMITS.jsonDepth
    ) {
      giveUp(
        lineOf(node),
        `With its aliases written out, the manifest passes ${formatBytes(LIMITS.manifestBytes)}, ${LIMITS.manifestValues} values or ${LIMITS.jsonDepth} levels. Shorten it, and let no alias refer to itself.`,
      );
    }
    if (isAlias(node)) {
      const target =
        targets.get(node) ??
        giveUp(lineOf(node), 'This alias has no anchor above it. Add one, or quote the value.');
      return read(target, depth + 1, typed);
    }
    if (isMap(node)) return readMapping(node, depth + 1, typed);
    if (isSeq(node)) {
      const list = node.items.map((item) => read(item, depth + 1, typed));
      lines.set(list, new Map(node.items.map((item, index) => [index, lineOf(item)])));
      return list;
    }
    if (!isScalar(node) || node.value === null) return null;
    const { value } = node;
    if (!typed || !(Number.isFinite(value) || typeof value === 'boolean')) return node.source ?? '';
    if (isRounded(node)) report.refuseLine(lineOf(node), whyInexact(node.source ?? ''));
    return value as Json;
  }

  function readMapping({ items }: YAMLMap, depth: number, typed: boolean): JsonObject {
    const values = new Map<string, Json>();
    const keyLines = new Map<string, number>();
    const merged: JsonObject[] = [];
    for (const item of items) {
      const key = read(item.key, depth, false);
      const line = lineOf(item.key);
      const value = read(item.value, depth, typed || key === FREE_FORM);
      if (typeof key !== 'string') {
        report.refuseLine(line, 'This cannot be a key. If it is part of a value, quote the value.');
      } else if (key === '__proto__') {
        report.refuseLine(
          line,
          '__proto__ cannot be a key, as it would be lost. Use another name.',
        );
      } else if (key === '<<') {
        const sources = [value].flat();
        if (sources.every(isObject)) merged.push(...sources);
        else
          report.refuseLine(line, '"<<" merges mappings only. Give it an alias, as in <<: *base');
      } else if (keyLines.has(key)) {
        report.refuseLine(line, `${key} is also given on line ${keyLines.get(key)}. Keep one.`);
      } else {
        values.set(key, value);
        keyLines.set(key, line);
      }
    }
    for (const base of merged) {
      for (const [key, value] of Object.entries(base).filter(([key]) => !values.has(key))) {
        values.set(key, value);
        keyLines.set(key, lines.get(base)?.get(key) ?? 1);
      }
    }
    const mapping = Object.fromEntries(values);
    lines.set(mapping, keyLines);
    return mapping;
  }

  return new Field(read(document.contents, 0, false), lines);
}

/** Whether a scalar is a number that lost some of its digits in reading. */
export function isRounded({ value, source = '' }: Scalar): boolean {
  if (typeof value !== 'number') return false;
  return /^[+-]?0[box]/.test(source)
    ? !Number.isSafeInteger(value)
    : !isExact(source.replaceAll('_', ''));
}

/**
 * The line of the fence, if the text is no mapping because it was pasted with its Markdown. An
 * indented fence may be part of a prompt, so it counts only if no key of the document is above it.
 */
export function fenceIn(source: string, { errors, contents }: Document): number | undefined {
  if (errors.length === 0 && isMap(contents)) return undefined;
  const lines = source.split('\n');
  const firstKey = lines.findIndex((line) => /^\s*[\w"']+:/.test(line));
  const index = lines.findIndex((line, at) => FENCE.test(at < firstKey ? line.trimStart() : line));
  return index < 0 ? undefined : index + 1;
}

function explain({ code, message, pos: [offset] }: YAMLError, source: string): string {
  if (source.slice(offset - 1, offset + 1) === '${') {
    return `Bad YAML: inside { } or [ ], a variable needs quotes, as in "\${NAME}".`;
  }
  const line = source.slice(source.lastIndexOf('\n', offset - 1) + 1).split('\n', 1)[0] ?? '';
  // It comes along when a manifest is pasted from a page.
  if (line.includes('\u00A0'))
    return 'Bad YAML: this line has a no-break space. Retype its spaces.';
  if (/\bcron:\s+[*@]/.test(line)) return `Bad YAML: a cron that starts with * or @ needs quotes.`;
  // What follows a colon or semicolon is a piece of the file, or advice for programmers.
  const [cause] = message.split(/[:;] | \\/);
  return `Bad YAML: ${cause}. ${FIXES[code] ?? ALIGN}`;
}
