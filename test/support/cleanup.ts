import { onTestFinished, TestRunner } from 'vitest';

const afterFile: (() => unknown)[] = [];

export async function cleanUpFile() {
  for (const step of afterFile.splice(0)) await step();
}

/** Undoes something when the test that made it ends or, outside a test, when its file does. */
export function cleanUp(step: () => unknown) {
  if (TestRunner.getCurrentTest()) onTestFinished(async () => void (await step()));
  else cleanUpAfterFile(step);
}

export function cleanUpAfterFile(step: () => unknown) {
  afterFile.unshift(step);
}
