import { checkTask, type Evidence, FAULTS, type Finding } from './checks.js';
import type { Outcome, Settings } from './soak.js';

const MOST_SHOWN = 20;

/** Prints what was done and what was found. Returns whether all was well. */
export function report(outcome: Outcome, settings: Settings): boolean {
  const { evidence, kills, mishaps, flaw } = outcome;
  const findings = evidence.flatMap((task) =>
    [...checkTask(task)].map(
      ([fault, what]): Finding => [fault, `${task.plan.name} ${task.taskId}: ${what}`],
    ),
  );
  findings.push(...mishaps.map((mishap): Finding => ['wrong', mishap]));
  if (flaw) findings.push(['misrecorded', flaw]);
  const unstarted = settings.tasks - evidence.length;
  if (unstarted > 0) findings.push(['stuck', `${unstarted} tasks were never sent`]);

  const sum = (count: (task: Evidence) => number): number =>
    evidence.reduce((total, task) => total + count(task), 0);
  const replies = evidence.flatMap((task) => task.replies);
  const runs = [...(evidence[0]?.effects.values() ?? [])];
  const events = sum(({ webhooks }) => new Set(webhooks.map(({ id }) => id)).size);
  const turns = sum(({ modelRequests }) => new Set(modelRequests.map(({ turn }) => turn)).size);
  const rows: [string, number | undefined][] = [
    ['Tasks acknowledged', sum(({ taskId }) => (taskId ? 1 : 0))],
    ['  live at the upgrade', outcome.upgraded],
    ['  delegated', sum(({ plan }) => Number(plan.way === 'delegated'))],
    ['  outside requests', sum(({ plan }) => Number(plan.way === 'outside'))],
    ['  MCP calls', sum(({ plan }) => Number(plan.way === 'mcp'))],
    ['Times continued as new', outcome.newRuns],
    ['Replies acknowledged', replies.length],
    ['  in Slack', replies.filter(({ inSlack }) => inSlack).length],
    ['  steering messages', replies.filter(({ response }) => response.action === 'steer').length],
    ['Model turns', turns],
    ['  asked for again', sum(({ modelRequests }) => modelRequests.length) - turns],
    ['Calls that ran', runs.length],
    ['  waited for a callback', runs.filter(([run]) => run?.tool === 'build').length],
    ['  run again', runs.flat().length - runs.length],
    ['Cut-off calls put to a person', replies.filter(({ rerun }) => rerun).length],
    ['Webhook events', events],
    ['  sent again, with the same id', sum(({ webhooks }) => webhooks.length) - events],
    ['Pushed states', sum(({ pushes }) => pushes.length)],
    ['Entries checked in the record', sum(({ trail }) => trail.length)],
    ['Kills of a gateway', kills.gateway],
    ['Kills of a worker', kills.worker],
    ['Kills of Temporal', kills.temporal],
    ['Kills of the database', kills.database],
    ['Seconds', Math.round(process.uptime())],
    ...FAULTS.map((fault): [string, number] => [
      `Findings: ${fault}`,
      findings.filter(([each]) => each === fault).length,
    ]),
  ];

  console.log();
  for (const [fault, what] of findings.slice(0, MOST_SHOWN)) console.log(`${fault}: ${what}`);
  if (findings.length > MOST_SHOWN) console.log(`and ${findings.length - MOST_SHOWN} more`);
  for (const [label, value] of rows) console.log(label.padEnd(32) + String(value ?? 0).padStart(7));
  return findings.length === 0;
}
