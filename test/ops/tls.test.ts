import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { expect, test } from 'vitest';
import { startTemporalProxy } from '../a2a/temporal-proxy.js';
import { textOf } from '../support/a2a.js';
import { createAgent, scratchFolder } from '../support/agent.js';
import { cleanUp } from '../support/cleanup.js';
import { ask } from '../support/provider/index.js';

const dir = await scratchFolder();
const file = (name: string) => join(dir, name);

function issue(name: string, issuer?: string) {
  const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`;
  const leaf = `-CA ${issuer}.pem -CAkey ${issuer}.key -addext subjectAltName=DNS:${name} -addext basicConstraints=CA:FALSE`;
  const command = `req -x509 -days 1 -subj /CN=${name} -out ${name}.pem ${key} ${issuer ? leaf : ''}`;
  execFileSync('openssl', command.trim().split(' '), { cwd: dir, stdio: 'pipe' });
}

issue('authority');
issue('stranger');
issue('temporal.test', 'authority');
issue('client', 'authority');

/** Temporal behind TLS, on loopback. */
async function startTlsProxy({ mutual }: { mutual: boolean }) {
  const proxy = await startTemporalProxy();
  const [ca, cert, key] = ['authority.pem', 'temporal.test.pem', 'temporal.test.key'].map((name) =>
    readFileSync(file(name)),
  );
  const server = createServer(
    { ca, cert, key, requestCert: mutual, ALPNProtocols: ['h2'] },
    (tls) =>
      pipeline(tls, connect(Number(proxy.address.split(':')[1]), '127.0.0.1'), tls, () => {}),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUp(() => server.close());
  return { address: `127.0.0.1:${(server.address() as AddressInfo).port}`, calls: proxy.calls };
}

async function askAndAnswer(agent) {
  const { cue } = agent.provider.script([
    ask('Which?'),
    ({ results }) => ({ text: results[0].text }),
  ]);
  return textOf(await agent.reply(await agent.send(cue), 'that'));
}

const trusting = {
  TEMPORAL_TLS_SERVER_CA_CERT_PATH: file('authority.pem'),
  TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
};

test('through TLS, every call of both halves carries the API key', async () => {
  const { address, calls } = await startTlsProxy({ mutual: false });
  const env = { ...trusting, TEMPORAL_ADDRESS: address, TEMPORAL_API_KEY: 'made-up-api-key' };
  const agent = await createAgent({ env });
  await agent.start();
  expect(await askAndAnswer(agent)).toBe('that');

  const methods = calls.map((headers) => headers[':path'].split('/').at(-1));
  expect(methods).toEqual(
    expect.arrayContaining(['StartWorkflowExecution', 'RespondWorkflowTaskCompleted']),
  );
  expect(new Set(calls.map(({ authorization }) => authorization))).toEqual(
    new Set(['Bearer made-up-api-key']),
  );
});

test('a profile connects through mutual TLS', async () => {
  const { address } = await startTlsProxy({ mutual: true });
  const profile = `
[profile.production]
address = "${address}"
[profile.production.tls]
server_name = "temporal.test"
server_ca_cert_path = "${file('authority.pem')}"
client_cert_path = "${file('client.pem')}"
client_key_path = "${file('client.key')}"
`;
  const agent = await createAgent({
    files: { 'temporal.toml': profile },
    env: {
      TEMPORAL_ADDRESS: undefined,
      TEMPORAL_CONFIG_FILE: 'temporal.toml',
      TEMPORAL_PROFILE: 'production',
    },
  });
  await agent.start();
  expect(await askAndAnswer(agent)).toBe('that');
});

test('with no client certificate, or a server that is not trusted, no call gets through', async () => {
  const { address, calls } = await startTlsProxy({ mutual: true });
  const distrusting = {
    ...trusting,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: file('stranger.pem'),
    TEMPORAL_TLS_CLIENT_CERT_PATH: file('client.pem'),
    TEMPORAL_TLS_CLIENT_KEY_PATH: file('client.key'),
  };
  const exits = [trusting, distrusting].map(async (tls) => {
    const agent = await createAgent({ env: { ...tls, TEMPORAL_ADDRESS: address } });
    return agent.command('worker');
  });
  for (const { code, stderr } of await Promise.all(exits)) {
    expect(code).toBe(1);
    expect(stderr).toMatch(/^holdpoint: Cannot reach Temporal .* TLS settings\.\n$/);
  }
  expect(calls).toEqual([]);
});
