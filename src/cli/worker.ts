import { listen } from '../gateway/listen.js';
import { createLogger } from '../lib/log.js';
import { probes } from '../telemetry/probes.js';
import { readConfig } from './manifest.js';
import { connect, type GatewayOptions, requireTemporal, startWorkerHalf } from './parts.js';
import { serve } from './service.js';

export function worker({ manifest, port, bind }: GatewayOptions): Promise<never> {
  return serve(async (service) => {
    const config = await readConfig(manifest, 'worker');
    const log = createLogger();
    const parts = await connect(service, { config, target: requireTemporal('worker'), log });
    await startWorkerHalf(service, parts);
    if (port !== undefined) {
      const app = (await import('fastify')).fastify().register(probes, parts);
      // Closing it would fail liveness probes during the drain. It ends with the process.
      console.log(`holdpoint: probes on port ${await listen(app, { host: bind, port })}`);
    }
    console.log('holdpoint: worker ready');
  });
}
