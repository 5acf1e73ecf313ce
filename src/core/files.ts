/** A task's files. Their bytes are in the record, and history holds only what is here. */

export interface FileRef {
  /** The SHA-256 of its bytes, in hex. */
  id: string;
  /** As whoever gave it named it. It is text, and never a safe path. */
  name: string;
  mediaType: string;
  size: number;
  /** The tool that attached it. Absent if it came with the first message. */
  tool?: string;
  /** It is part of an MCP tool's result, and so only for those who may read the transcript. */
  restricted?: true;
}

/** The types that models take as they are, and that a page may show, since none runs script there. */
export const SHOWN_TYPES = [
  'image/png',
  'image/jpeg',
  'image/gif',
  'image/webp',
  'application/pdf',
];

const BY_EXTENSION: Record<string, string> = {
  csv: 'text/csv',
  gif: 'image/gif',
  html: 'text/html',
  jpeg: 'image/jpeg',
  jpg: 'image/jpeg',
  json: 'application/json',
  log: 'text/plain',
  md: 'text/markdown',
  pdf: 'application/pdf',
  png: 'image/png',
  svg: 'image/svg+xml',
  tsv: 'text/tab-separated-values',
  txt: 'text/plain',
  webp: 'image/webp',
  xml: 'application/xml',
  yaml: 'application/yaml',
  yml: 'application/yaml',
};

const UNKNOWN = 'application/octet-stream';

/** These say nothing of a file. The last two are what curl sends, and what Windows calls a CSV. */
const VAGUE = [UNKNOWN, 'application/x-www-form-urlencoded', 'application/vnd.ms-excel'];

/** The type that was given, in lower case and without parameters, or else the one of the name's ending. */
export function mediaTypeOf(name: string, given = ''): string {
  const type = given.split(';')[0]?.trim().toLowerCase() ?? '';
  const isType = /^[\w.+-]{1,100}\/[\w.+-]{1,100}$/.test(type);
  if (isType && !VAGUE.includes(type)) return type;
  const ending = /\.(\w+)$/.exec(name.toLowerCase())?.[1] ?? '';
  if (Object.hasOwn(BY_EXTENSION, ending)) return BY_EXTENSION[ending] as string;
  return type === VAGUE[2] ? type : UNKNOWN;
}

/** For a file that came with no name. */
export function nameFor(stem: string, mediaType: string): string {
  const [ending] = Object.entries(BY_EXTENSION).find(([, type]) => type === mediaType) ?? [];
  return ending ? `${stem}.${ending}` : stem;
}

/** The name with nothing that makes it a path, a hidden file or an option, on any system. */
export function safeName(name: string): string {
  const plain = name.toWellFormed().replace(/[/\\:*?"<>|\p{Cc}\p{Cf}]|^[.-]/gu, '_');
  // A file system takes 255 bytes, and a character may have four. The ending is what must stay.
  const letters = [...plain];
  return new TextEncoder().encode(plain).length > 240 ? `_${letters.slice(-59).join('')}` : plain;
}

export function isText(mediaType: string): boolean {
  return /^text\/|[/+](json|xml|yaml|x-ndjson|x-yaml)$/.test(mediaType);
}

/** Below the service's address. */
export function pathOfFile(taskId: string, { id }: Pick<FileRef, 'id'>): string {
  return `/api/tasks/${taskId}/files/${id}`;
}

/** The files of `added` that are not among `known`, under the same name. */
export function newAmong(added: FileRef[], known: FileRef[]): FileRef[] {
  const isSame = (a: FileRef) => (b: FileRef) =>
    a.id === b.id && a.name === b.name && a.tool === b.tool;
  return added.filter((file, at) => ![...known, ...added.slice(0, at)].some(isSame(file)));
}
