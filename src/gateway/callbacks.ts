import type { FastifyInstance } from 'fastify';
import type { Json } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import { CALLBACK_PATH } from '../tasks/callbacks.js';
import type { TaskService } from '../tasks/service.js';
import { sendFailure } from './api/errors.js';
import { refuseUnsafeJson } from './schemas.js';

/** Where outside jobs wake a waiting tool. The address is the credential, so it stays out of the log. */
export function serveCallbacks(app: FastifyInstance, tasks: TaskService): void {
  app.post<{ Params: { token: string }; Body?: Json }>(
    `${CALLBACK_PATH}/:token`,
    { bodyLimit: LIMITS.callbackBytes, errorHandler: sendFailure, logLevel: 'warn' },
    async ({ params, body = null }) => {
      refuseUnsafeJson(body);
      return tasks.callback(params.token, body);
    },
  );
}
