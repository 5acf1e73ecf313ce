import type { FastifyInstance, FastifyReply } from 'fastify';
import { z } from 'zod';
import { SHOWN_TYPES, safeName } from '../../core/files.js';
import { LIMITS } from '../../core/limits.js';
import { TaskError } from '../../tasks/errors.js';
import type { StoredFile } from '../../tasks/files.js';
import { id, parse } from '../schemas.js';
import { type ApiContext, callerOf } from './context.js';
import { described } from './openapi.js';
import { fileId, fileName } from './requests.js';

const upload = z.strictObject({
  name: fileName,
  mediaType: id.optional(),
  /** The same bytes are the same file, so a repeat is harmless without it too. */
  idempotencyKey: id.optional(),
});

/** A browser runs nothing in these. Every other type is sent as plain bytes. */
const SAFE_TYPES = [...SHOWN_TYPES, 'text/plain', 'text/csv', 'application/json'];

/** A scope of its own, since here a body is bytes, whatever its type. */
export async function fileRoutes(
  app: FastifyInstance,
  { api }: { api: ApiContext },
): Promise<void> {
  app.removeAllContentTypeParsers();
  // As a function, the body passes by the checks that are meant for JSON.
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_, bytes, done) => done(null, () => bytes));

  app.post(
    '/files',
    {
      ...described({
        id: 'uploadFile',
        summary: 'Store a file, for a task to take within a day',
        query: upload,
        body: 'bytes',
        gives: 'FileRef',
      }),
      bodyLimit: LIMITS.fileBytes,
    },
    async (request) => {
      const caller = callerOf(request, 'SendMessage');
      const sent = request.headers['content-type'];
      const { name, mediaType = sent } = parse(upload, request.query, 'query');
      if (/^multipart\//i.test(sent ?? '')) {
        throw new TaskError('invalid', "Send the file's own bytes as the body, and not a form.");
      }
      const bytes = (request.body as (() => Buffer) | undefined)?.() ?? Buffer.of();
      return api.deps.files.put(caller, { name, mediaType, bytes });
    },
  );

  app.get(
    '/tasks/:id/files/:fileId',
    described({ id: 'downloadFile', summary: 'A file of a task', gives: { mediaType: '*/*' } }),
    async (request, reply) => {
      const caller = callerOf(request, 'GetTask');
      const params = parse(z.object({ id, fileId }), request.params, 'path');
      const file = await api.tasksFor(request).file(params.id, params.fileId, caller);
      return sendFile(reply, file);
    },
  );
}

export async function sendFile(reply: FastifyReply, file: StoredFile): Promise<FastifyReply> {
  const bytes = await file.bytes();
  return reply
    .type(SAFE_TYPES.includes(file.mediaType) ? file.mediaType : 'application/octet-stream')
    .header('content-disposition', `attachment; filename*=UTF-8''${asParameter(file.name)}`)
    .header('content-security-policy', "sandbox; default-src 'none'")
    .header('x-content-type-options', 'nosniff')
    .send(bytes);
}

/** RFC 8187, and with nothing that a careless client could take for a path. */
function asParameter(name: string): string {
  return encodeURIComponent(safeName(name)).replace(
    /['()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16)}`,
  );
}
