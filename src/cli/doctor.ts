import type { ToolSummary } from '../../activities/tools/index.js';
import { printable } from '../client/terminal/printable.js';
import { green, indent, red, yellow } from '../client/terminal/style.js';
import { listed } from '../core/text.js';
import { examine, type Finding } from './checks.js';
import { print, printJson, table } from './client/screen.js';

const MARKS = { ok: green('ok     '), warning: yellow('warning'), error: red('error  ') };
const MARGIN = ' '.repeat(24);

export async function doctor(options: { manifest: string; json?: boolean }): Promise<never> {
  // What users' modules print as they load is no part of the report.
  globalThis.console = new console.Console(process.stderr);
  const { findings, tools } = await examine(options.manifest);
  const ok = findings.every(({ level }) => level !== 'error');

  if (options.json) printJson({ ok, findings, tools });
  else {
    const several = new Set(findings.flatMap(({ agent }) => agent ?? [])).size > 1;
    print(findings.map((finding) => viewFinding(finding, several)).join('\n'));
    const [head = [], ...rows] = [
      ['AGENT', 'TOOL', 'ARTIFACT', 'GATE'],
      ...tools.map(({ agent, name, artifact, gate }) => [
        agent,
        name,
        artifact,
        describeGate(gate),
      ]),
    ].map((row) => row.slice(several ? 0 : 1));
    if (rows.length > 0) print(`\n${table(head, rows)}`);
  }
  // Users' modules may have left timers and sockets open.
  await new Promise((flushed) => process.stdout.write('', flushed));
  process.exit(ok ? 0 : 1);
}

function viewFinding({ level, subject, message, agent }: Finding, several: boolean): string {
  const lead = `${MARKS[level]}  ${subject.padEnd(13)}  `;
  const said = several && agent ? `${agent}: ${message}` : message;
  return lead + indent(printable(said), MARGIN).trimStart();
}

function describeGate(gate: ToolSummary['gate']): string {
  if (!gate) return 'none';
  const { decisions, roles, quorum, excludeRequester, conditional, timeoutSecs, onTimeout } = gate;
  const answered = decisions.every((decision) => decision === 'respond');
  const who = `${quorum > 1 ? `${quorum} of ` : ''}${listed(roles, 'or')}`;
  const facts = [
    conditional ? 'some calls' : 'every call',
    answered ? 'a person answers in its place' : `${decisions.join('/')} by ${who}`,
    excludeRequester && 'not the requester',
    gate.standing && 'may be approved for the whole task',
    timeoutSecs !== undefined && `within ${timeoutSecs} s${onTimeout ? `, or ${onTimeout}` : ''}`,
  ];
  return facts.filter(Boolean).join(', ');
}
