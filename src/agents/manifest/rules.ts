/** What ties one key to another. These read the manifest as written, so they hold up beside other mistakes. */

import { distance } from 'fastest-levenshtein';
import { OPERATOR_ROLE, REQUESTER_ROLE, TEMPORAL_ACTOR } from '../../core/caller.js';
import { isObject } from '../../core/json.js';
import { BUILT_INS, builtInNamed, fullName, PACKAGED_NAME } from './built-ins.js';
import { checkContacts, checkReceiver, isSubject } from './channels.js';
import { checkDriver } from './driver-rules.js';
import type { Field } from './field.js';
import type { Report } from './report.js';
import { readFlag } from './values.js';
import { UNSET } from './variables.js';

const RESERVED_CALLERS = [TEMPORAL_ACTOR.id, 'holdpoint', REQUESTER_ROLE];

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
/** These describe the body or the connection, so no fixed value is right. */
const OWN_HEADERS = ['content-type', 'content-length', 'transfer-encoding', 'connection', 'host'];

const TOOL_KEYS = [
  'source',
  'mcp',
  'agent',
  'tools',
  'idempotent',
  'approval',
  'expose',
  'max_result_bytes',
  'timeout_secs',
];

const NOT_OF_MODULES = TOOL_KEYS.filter((key) => key !== 'source');

export function checkRules(root: Field, report: Report): void {
  const artifacts = root.find('artifacts.*').filter(({ value }) => isObject(value));
  for (const artifact of artifacts) checkArtifact(artifact, report);
  refuseRepeats(root.find('artifacts.*.name'), fullName, report);
  if (root.at('inference').given) checkDriver(root, report);
  else checkWithoutInference(root, report);
  for (const headers of root.find('artifacts.*.gateway.headers')) checkHeaders(headers, report);

  const inference = root.at('inference');
  for (const owner of [inference, inference.at('compaction')]) {
    report.refuseBoth(owner.at('system_prompt'), owner.at('system_prompt_file'));
  }
  checkLongTasks(root, report);
  report.refuseBoth(root.at('lifecycle', 'max_task_reopens'), inference.at('max_task_reopens'));

  checkAccess(root.at('network', 'authentication'), root.at('notifications'), report);
}

/** The rules for an agent's budget and schedules, in a manifest or in code. */
export function checkLongTasks(agent: Field, report: Report): void {
  const [budget, schedules] = [agent.at('budget'), agent.at('schedules')];
  const limited = ['usd', 'tokens'].some((key) => report.mentions(budget.at(key)));
  if (isObject(budget.value) && !limited) report.refuse(budget, 'needs usd, tokens or both.');

  refuseRepeats(schedules.find('*.name'), (name) => name.trim(), report);
  const [acceptance] = ['task_acceptance', 'taskAcceptance'].flatMap((key) =>
    agent.at('lifecycle').find(key),
  );
  if (acceptance?.word === 'none' && schedules.children.length > 0) {
    report.refuse(schedules, `could start nothing, since ${acceptance.place} is none.`);
  }
}

/** The rules for who may call a service, and who is told what happens there. */
export function checkAccess(authentication: Field, notifications: Field, report: Report): void {
  for (const credential of authentication.find('credentials.*'))
    checkCredential(credential, report);
  refuseRepeats(authentication.find('credentials.*.token'), String, report);
  for (const role of ['auditor_roles.*', 'auditorRoles.*'].flatMap((at) =>
    authentication.find(at),
  )) {
    if (![OPERATOR_ROLE, REQUESTER_ROLE].includes(role.text?.trim() ?? '')) continue;
    report.refuse(role, 'is a built-in role that decides. Name one of your own, such as auditor.');
  }
  checkContacts(authentication, report);
  for (const key of ['slack', 'email']) {
    refuseRepeats(
      authentication.find(`credentials.*.${key}`),
      (text) => text.trim().toLowerCase(),
      report,
    );
  }
  refuseRepeats(
    authentication.find('credentials.*.oidc').filter(isSubject),
    (text) => text.trim(),
    report,
  );
  for (const notification of notifications.children) checkReceiver(notification, report);
}

/** Whether a manifest has work for agents that run elsewhere, and so an agent of its own even with no model. */
export function servesOutsiders(root: Field): boolean {
  const askers = root.find('network.authentication.credentials.*.may_ask');
  return askers.some(({ given }) => given) || root.find('artifacts.*.expose').some(isOn);
}

function isOn({ value, word }: Field): boolean {
  return value === true || readFlag(word) === true;
}

/** A manifest needs no model to list agents, to be an inbox for outside requests, or to be an MCP gate. */
function checkWithoutInference(root: Field, report: Report): void {
  const inference = root.at('inference');
  if (isOn(root.at('expose'))) {
    report.refuse(root.at('expose'), 'needs inference. To serve tools, put it on their artifact.');
  }
  if (servesOutsiders(root)) {
    for (const artifact of root.find('artifacts.*')) {
      if (runtimeOf(artifact) === 'hook' || isOn(artifact.at('expose'))) continue;
      report.refuse(
        artifact,
        'is of no use with no inference. Add that, or expose: true to a tool.',
      );
    }
    for (const field of [root.at('context'), root.at('budget'), root.at('schedules')]) {
      if (field.given) report.refuse(field, 'needs inference. Add that, or remove it.');
    }
  } else if (!report.mentions(root.at('agents'))) {
    report.refuse(
      inference,
      "is missing. Name the agent's model and driver there. An inbox alone needs a credential with may_ask in its place, and an MCP gate an artifact with expose: true.",
    );
  } else if (root.at('artifacts').children.length > 0) {
    report.refuse(
      inference,
      'is missing, so artifacts belong to no agent. Add it, or move them to the manifest of the agent that uses them.',
    );
  } else {
    const own = 'does not reach the listed agents, which each have their own.';
    for (const field of [root.at('lifecycle'), root.at('context')]) {
      if (field.given) report.warn(field, own);
    }
    // A warning could be missed, and the agents would then spend with no limit, or never start.
    for (const field of [root.at('budget'), root.at('schedules')]) {
      if (field.given) report.refuse(field, `${own} Move it to their manifests.`);
    }
  }
}

/** A tool that is neither built in nor in the project, and so must come from a registry. */
export function isPackagedTool(artifact: Field, report: Report): boolean {
  const name = artifact.at('name');
  if (!name.text || builtInNamed(name.text) || runtimeOf(artifact) !== 'tool') return false;
  return (
    !report.explains(name) &&
    !['source', 'mcp', 'agent'].some((key) => report.mentions(artifact.at(key)))
  );
}

function runtimeOf(artifact: Field): string {
  return artifact.at('runtime').word ?? builtInNamed(artifact.at('name').text)?.runtime ?? 'tool';
}

function checkArtifact(artifact: Field, report: Report): void {
  const name = artifact.at('name');
  const builtIn = builtInNamed(name.text);
  const runtime = runtimeOf(artifact);
  const refuseKeys = (keys: string[], kind: string): void =>
    refuseInapplicable(artifact, keys, kind, report);

  if (builtIn) {
    if (runtime !== builtIn.runtime) {
      report.refuse(artifact.at('runtime'), `must be ${builtIn.runtime} for ${builtIn.name}.`);
    }
    const driverKeys = ['gateway', 'config.script', 'config.api', 'config.provider_options'];
    refuseKeys([...TOOL_KEYS, ...(builtIn.api ? ['config.options'] : driverKeys)], builtIn.name);
  } else if (runtime === 'driver' && report.mentions(artifact.at('source'))) {
    refuseKeys(['gateway', 'config.options', ...NOT_OF_MODULES], 'a driver module');
  } else if (runtime === 'driver') {
    const drivers = BUILT_INS.filter(({ api }) => api).map((driver) => driver.name);
    report.refuse(
      name,
      `must be a built-in driver: ${drivers.join(', ')}. murmur/driver-openai serves any OpenAI-compatible endpoint. For another model, add source: a module that exports it.`,
    );
  } else if (runtime === 'hook') {
    refuseKeys(['gateway', 'config', ...NOT_OF_MODULES], 'a hook');
    if (!artifact.at('source').given) {
      report.refuse(
        artifact.at('source'),
        'is missing. A hook is a module, such as ./review.ts: WASM hooks do not run here.',
      );
    }
  } else if (isPackagedTool(artifact, report)) {
    refuseKeys(['gateway', 'config'], 'a packaged tool');
    report.refuseBoth(artifact.at('approval', 'only'), artifact.at('approval', 'except'));
    checkPackagedName(name, report);
  } else {
    refuseKeys(['gateway', 'config'], 'a tool of your own');
    report.refuseBoth(artifact.at('source'), artifact.at('mcp'));
    if (/\.(mur\.zip|wasm)$/.test(artifact.at('source').word ?? '')) {
      report.refuse(
        artifact.at('source'),
        'is for modules. Remove it, and install a packaged tool with `holdpoint install ./FILE.mur.zip`.',
      );
    }
    checkToolSettings(artifact, report);
  }
}

export function checkToolSettings(artifact: Field, report: Report): void {
  report.refuseBoth(artifact.at('approval', 'only'), artifact.at('approval', 'except'));
  if (artifact.at('agent').given) {
    for (const key of ['source', 'mcp']) report.refuseBoth(artifact.at(key), artifact.at('agent'));
    const ofRemote = isObject(artifact.at('agent').value)
      ? []
      : ['idempotent', 'timeout_secs', 'timeoutSecs'];
    refuseInapplicable(artifact, ['tools', ...ofRemote], 'this agent', report);
  }
  const mcp = artifact.at('mcp');
  if (mcp.given) requireOne(mcp, 'command', 'url', report);
  if (mcp.at('url').given) refuseInapplicable(mcp, ['args', 'env'], 'a server with a url', report);
  else refuseInapplicable(mcp, ['headers'], 'a server with a command', report);
}

function refuseInapplicable(parent: Field, keys: string[], kind: string, report: Report): void {
  for (const field of keys.flatMap((key) => parent.find(key)).filter(({ given }) => given)) {
    report.refuse(field, `does not apply to ${kind}. Remove it.`);
  }
}

/** It comes before any check that would show a name: in `{ api-key:abc }` a secret is part of one. */
export function checkHeaderNames(artifacts: Field, report: Report): void {
  for (const header of artifacts.find('*.*.headers.*')) {
    if (HEADER_NAME.test(header.key)) continue;
    report.excuse(header);
    const where = header.line
      ? 'This is'
      : `${artifacts.label}[${header.path[1]}].mcp.headers has a name that is`;
    report.refuseLine(header.line, `${where} not the name of a header. Write "Name: value".`);
  }
}

function checkHeaders(headers: Field, report: Report): void {
  const seen = new Map<string, Field>();
  for (const header of headers.children) {
    const name = header.key.toLowerCase();
    const twin = seen.get(name);
    seen.set(name, header);
    if (OWN_HEADERS.includes(name)) report.refuse(header, 'is set by Holdpoint. Remove it.');
    else if (twin) report.refuseBoth(twin, header);
  }
}

function checkPackagedName(name: Field, report: Report): void {
  const typed = name.word ?? '';
  const meant = BUILT_INS.find(
    (known) => distance(typed, known.name) <= 2 || known.name.endsWith(`/${typed}`),
  );
  if (meant) report.refuse(name, `is not a built-in artifact. Did you mean ${meant.name}?`);
  if (name.text !== UNSET && !PACKAGED_NAME.test(typed)) {
    report.refuse(
      name,
      'must be owner/name, as a packaged tool is. Or give it a source or an mcp.',
    );
  }
}

function checkCredential(credential: Field, report: Report): void {
  if (!/^(?!\.+$)[\w.-]+$/.test(credential.key)) {
    report.refuse(credential, 'must be named with letters, digits and . _ - alone.');
  } else if (RESERVED_CALLERS.includes(credential.key.toLowerCase())) {
    report.refuse(credential, `has a reserved name (${RESERVED_CALLERS.join(', ')}). Rename it.`);
  }
  const roles = ['roles.*', 'may_ask.*', 'mayAsk.*'].flatMap((at) => credential.find(at));
  for (const role of roles.filter(({ word }) => word === REQUESTER_ROLE)) {
    report.refuse(role, 'stands for whoever started a task, so no one can hold it. Remove it.');
  }
}

function requireOne(parent: Field, first: string, second: string, report: Report): void {
  report.refuseBoth(parent.at(first), parent.at(second));
  if (!report.mentions(parent.at(first)) && !report.mentions(parent.at(second))) {
    report.refuse(parent, `needs either ${first} or ${second}.`);
  }
}

export function refuseRepeats(
  fields: Field[],
  identify: (text: string) => string,
  report: Report,
): void {
  const seen = new Map<string, Field>();
  for (const field of fields) {
    if (!field.text || field.text === UNSET) continue;
    const first = seen.get(identify(field.text));
    const other = first?.line ? `on line ${first.line}` : first?.label;
    if (other) report.refuse(field, `is the same as ${other}. Each must differ.`);
    else seen.set(identify(field.text), field);
  }
}
