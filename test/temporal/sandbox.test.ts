import { noopMetricMeter } from '@temporalio/common';
import { DefaultLogger } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { compileWorkerOptions } from '../../node_modules/@temporalio/worker/lib/worker-options.js';
import { PATIENT_SANDBOX } from '../../src/temporal/worker.js';

test('the SDK still reads the unlisted option that keeps a slow step from ending the worker', () => {
  const options = { taskQueue: 'any', ...PATIENT_SANDBOX };
  const compiled = compileWorkerOptions(options, new DefaultLogger(), noopMetricMeter);
  expect(compiled.isolateExecutionTimeoutMs).toBe(600_000);
});
