import { createLogger } from '../lib/log.js';
import { readConfig } from './manifest.js';
import {
  bindingOf,
  connect,
  type GatewayOptions,
  requireTemporal,
  startGatewayHalf,
} from './parts.js';
import { serve } from './service.js';

export function gateway(options: GatewayOptions): Promise<never> {
  return serve(async (service) => {
    const config = await readConfig(options.manifest, 'gateway');
    const binding = bindingOf(options, config);
    const parts = await connect(service, {
      config,
      target: requireTemporal('gateway'),
      log: createLogger(),
    });
    console.log(`holdpoint: url ${await startGatewayHalf(service, parts, binding)}`);
  });
}
