import { createLogger } from '../lib/log.js';
import { readConfig } from './manifest.js';
import { connect, requireTemporal, startWorkerHalf } from './parts.js';
import { serve } from './service.js';

export function worker(options: { manifest: string }): Promise<never> {
  return serve(async (service) => {
    const config = await readConfig(options.manifest, 'worker');
    await startWorkerHalf(
      service,
      await connect(config, requireTemporal('worker'), createLogger()),
    );
    console.log('holdpoint: worker ready');
  });
}
