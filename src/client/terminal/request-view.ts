import { fieldsOf, remoteNote, requiredOf, silenceText } from '../../core/plain-text.js';
import type { ApprovalRequest, Preview, RoundRequest } from '../../core/round.js';
import { secretsOf } from '../../core/round.js';
import { listed } from '../../core/text.js';
import { describeFile } from '../task-text.js';
import { labelOf } from './fields.js';
import { printable, printableJson, printableLine } from './printable.js';
import { bold, cyan, dim, duration, green, indent, localTime, red, yellow } from './style.js';

const LABEL_WIDTH = 11;

type Row = [label: string, text: string | undefined | false];

/**
 * All that a person needs to decide, and none of it cut. Labels stand alone in the left column,
 * so no text of a model's can pass for one. `brief` leaves out what the prompts will ask anyway.
 */
export function viewRequest(request: RoundRequest, { brief = false } = {}): string {
  const { kind, prompt, expiresAt, route, remote } = request;
  const title = kind === 'url' ? 'Link' : `${kind[0]?.toUpperCase()}${kind.slice(1)}`;
  const rows: Row[] = [
    ['From', route && printableLine(route.chain.join(' → '))],
    ['Remote', remote && yellow(printableLine(remoteNote(remote)))],
    [title, printable(prompt).replace(/.+/g, bold)],
    ...details(request),
    ...(brief ? [] : choices(request)),
    ['Silence', (expiresAt !== undefined || kind === 'approval') && silence(request)],
  ];
  return viewRows(rows);
}

export function viewRows(rows: Row[]): string {
  return rows
    .flatMap(([label, text]) => {
      if (!text) return [];
      const body = indent(text, ' '.repeat(LABEL_WIDTH)).slice(LABEL_WIDTH);
      return `${dim(label.padEnd(LABEL_WIDTH))}${body}`;
    })
    .join('\n');
}

function details(request: RoundRequest): Row[] {
  switch (request.kind) {
    case 'question':
      return [
        ['Arguments', request.args && printableJson(request.args)],
        ['Preview', request.preview && viewPreview(request.preview)],
      ];
    case 'approval':
      return approvalDetails(request);
    case 'form':
      return [];
    case 'url': {
      // Parsed, a look-alike host shows as punycode, and a user name cannot pass for the host.
      const url = URL.parse(request.url);
      const plain = url?.protocol === 'https:' ? '' : yellow(' (not https)');
      return [
        ['Host', `${bold(printableLine(url?.host || 'unknown'))}${plain}`],
        ['Address', printableLine(url?.href ?? request.url)],
      ];
    }
  }
}

function approvalDetails(request: ApprovalRequest): Row[] {
  const { tool, args, preview, onApprove, onReject, quorum, approvedBy = [], reason } = request;
  const isCall = reason !== 'budget';
  const soFar = approvedBy.length > 0 ? ` (${printableLine(listed(approvedBy, 'and'))})` : '';
  return [
    [
      'Warning',
      reason === 'outcome-unknown' &&
        yellow('This call was cut off in mid-run, and may have taken effect.'),
    ],
    ['Why again', request.askedAgain && yellow(printable(request.askedAgain))],
    ['Tool', isCall && printableLine(tool)],
    ['Arguments', isCall && printableJson(args)],
    ['Preview', preview && viewPreview(preview)],
    ['On yes', onApprove && printable(onApprove)],
    ['On no', onReject && printable(onReject)],
    ['Approvals', quorum > 1 && `${approvedBy.length} of ${quorum}${soFar}`],
  ];
}

function choices(request: RoundRequest): Row[] {
  if (request.kind === 'question') {
    return [['Options', request.options?.map(printableLine).join('\n')]];
  }
  if (request.kind !== 'form') return [];
  const lines = fieldsOf(request.schema).map(([name, field]) => {
    const facts = [
      Array.isArray(field.enum) ? field.enum.join(' | ') : [field.type ?? []].flat().join(' or '),
      !requiredOf(request.schema).includes(name) && 'optional',
      secretsOf(request).includes(name) && 'secret',
      labelOf(field),
    ];
    return `${printableLine(name)}  ${dim(printableLine(facts.filter(Boolean).join(', ')))}`;
  });
  return [['Fields', lines.join('\n')]];
}

function viewPreview({ mediaType, text, file }: Preview): string {
  if (file) {
    const about = `(${describeFile(file)}). \`holdpoint download\` saves it.`;
    return `${printableLine(`The file ${file.name}`)} ${dim(printableLine(about))}`;
  }
  const safe = printable(text).trimEnd();
  if (mediaType !== 'text/x-diff') return safe;
  return safe.replace(/^\+.*/gm, green).replace(/^-.*/gm, red).replace(/^@@.*/gm, cyan);
}

function silence(request: RoundRequest): string {
  const { expiresAt } = request;
  const when = expiresAt && `${localTime(expiresAt)} (in ${timeLeft(expiresAt)})`;
  return silenceText({ ...request, expiresAt: when });
}

export function timeLeft(expiresAt: string): string {
  return duration(Date.parse(expiresAt) - Date.now());
}
