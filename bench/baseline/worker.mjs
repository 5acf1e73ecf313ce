// A bare worker with the SDK's defaults: node worker.mjs ADDRESS BUNDLE
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';

const [address, codePath] = process.argv.slice(2);
Runtime.install({ logger: new DefaultLogger('ERROR') });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue: 'baseline',
  workflowBundle: { codePath },
  activities: { step: async () => {} },
});
console.log('ready');
await worker.run();
