import { activityInfo, cancellationSignal, heartbeat } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import type { ModelProgress } from '../../src/core/transcript.js';
import type { Logger } from '../../src/lib/log.js';
import type { Inference } from '../../src/manifest/config.js';
import { whileHeartbeating } from '../heartbeat.js';
import type { ModelActivities } from '../types.js';
import { openProvider } from './provider.js';
import { openScript } from './scripted.js';
import { createTranscriptReader } from './transcripts.js';

/** Text waits this long for its heartbeat, so a reply that comes at once costs no server call. */
const TEXT_DELAY_MS = 100;

interface Dependencies {
  inference: Inference;
  client: Client;
  log: Logger;
}

export async function createModelActivities(dependencies: Dependencies): Promise<ModelActivities> {
  const { inference, client, log } = dependencies;
  const { driver, maxTokens } = inference;
  const model =
    driver.api === 'scripted'
      ? await openScript(driver.script)
      : await openProvider(driver, maxTokens, log);
  const readTranscript = createTranscriptReader(client);

  return {
    async callModel(tail) {
      const signal = cancellationSignal();
      const progress: ModelProgress = { attempt: activityInfo().attempt, text: '' };
      let pending: NodeJS.Timeout | undefined;

      function onText(text: string): void {
        progress.text += text;
        pending ??= setTimeout(() => {
          pending = undefined;
          heartbeat(progress);
        }, TEXT_DELAY_MS);
      }

      try {
        return await whileHeartbeating(
          async () => model(await readTranscript(tail), { signal, onText }),
          () => progress,
        );
      } catch (error) {
        signal.throwIfAborted();
        throw error;
      } finally {
        clearTimeout(pending);
      }
    },
  };
}
