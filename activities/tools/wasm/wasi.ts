/** WASI 0.2 as a tool gets it. The shim's defaults are the host's rights, so each is replaced here. */

import type * as Shim from '@bytecodealliance/preview2-shim';
import { allows } from '../../../src/lib/allow-list.js';
import { confinedFiles } from './files.js';
import type { Access } from './protocol.js';

type Request = InstanceType<typeof Shim.http.types.OutgoingRequest>;

export interface Host {
  print(bytes: Uint8Array): void;
  exit(): never;
}

/** The shim takes a thrown value as the error case of a WIT `result`. */
export function wasiImports(shim: typeof Shim, access: Access, host: Host): Record<string, object> {
  const { cli, clocks, http, io, random } = shim;
  const files = confinedFiles(shim.filesystem, access.folder);
  const sockets = shim.sockets.createSockets({ enableNetwork: false });
  const deny = (): never => {
    throw 'access-denied';
  };
  // The shim's streams write here.
  for (const stream of [process.stdout, process.stderr]) {
    stream.write = (bytes) => {
      host.print(Buffer.from(bytes));
      return true;
    };
  }

  return {
    'wasi:cli/environment': {
      getEnvironment: () => Object.entries(access.env),
      getArguments: () => [],
      initialCwd: () => undefined,
    },
    'wasi:cli/exit': { exit: host.exit, exitWithCode: host.exit },
    'wasi:cli/stdin': cli.stdin,
    'wasi:cli/stdout': cli.stdout,
    'wasi:cli/stderr': cli.stderr,
    'wasi:cli/terminal-input': cli.terminalInput,
    'wasi:cli/terminal-output': cli.terminalOutput,
    'wasi:cli/terminal-stdin': { getTerminalStdin: () => undefined },
    'wasi:cli/terminal-stdout': { getTerminalStdout: () => undefined },
    'wasi:cli/terminal-stderr': { getTerminalStderr: () => undefined },
    'wasi:clocks/monotonic-clock': clocks.monotonicClock,
    'wasi:clocks/wall-clock': clocks.wallClock,
    'wasi:filesystem/preopens': files.preopens,
    'wasi:filesystem/types': files.types,
    'wasi:http/types': http.types,
    'wasi:http/outgoing-handler': {
      // The shim follows no redirect, so each hop comes through here.
      handle(request: Request, options: never) {
        if (!allows(access.hosts, originOf(request))) throw { tag: 'HTTP-request-denied' };
        return http.outgoingHandler.handle(request, options);
      },
    },
    'wasi:io/error': io.error,
    'wasi:io/poll': io.poll,
    'wasi:io/streams': io.streams,
    'wasi:random/random': random.random,
    'wasi:random/insecure': random.insecure,
    'wasi:random/insecure-seed': random.insecureSeed,
    // As in Murmur, `network.allow` grants HTTP and nothing below it.
    'wasi:sockets/network': sockets.network,
    'wasi:sockets/instance-network': sockets.instanceNetwork,
    'wasi:sockets/ip-name-lookup': { ...sockets.ipNameLookup, resolveAddresses: deny },
    'wasi:sockets/tcp': sockets.tcp,
    'wasi:sockets/tcp-create-socket': { createTcpSocket: deny },
    'wasi:sockets/udp': sockets.udp,
    'wasi:sockets/udp-create-socket': { createUdpSocket: deny },
  };
}

function originOf(request: Request): string {
  return `${request.scheme()?.tag ?? 'HTTPS'}://${request.authority() ?? ''}`;
}
