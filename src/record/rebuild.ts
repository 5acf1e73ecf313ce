import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import type { Content } from './chain.js';
import type { Database } from './database.js';
import { indexOf } from './entry-index.js';
import type { Db } from './schema.js';

const PAGE = 200;

/**
 * Makes anew all that is derived, encrypts all content with today's key, and has the gateways copy
 * again all that Temporal holds. The chain, and what only the record has, stay as they are.
 */
export async function rebuild(database: Database): Promise<void> {
  const { sealing } = database;
  const resealed = (content: string): string => sealing.seal(sealing.open(content));

  await inPages(database, 'tasks', async (tx, first, last) => {
    const tasks = await tx
      .selectFrom('tasks')
      .select(['no', 'content'])
      .where(sql<boolean>`no between ${first} and ${last}`)
      .execute();
    for (const { no, content } of tasks) {
      if (!content) continue;
      const row = { content: resealed(content), events: 0 };
      await tx.updateTable('tasks').set(row).where('no', '=', no).execute();
    }
    const pages = await tx
      .selectFrom('transcripts')
      .select(['task_no', 'position'])
      .where(sql<boolean>`task_no between ${first} and ${last}`)
      .execute();
    for (const { task_no, position } of pages) {
      const page = sql<boolean>`task_no = ${task_no} and position = ${position}`;
      const reading = tx.selectFrom('transcripts').select('content').where(page);
      const content = resealed((await reading.executeTakeFirstOrThrow()).content);
      await tx.updateTable('transcripts').set({ content }).where(page).execute();
    }
  });

  await inPages(database, 'length', async (tx, first, last) => {
    const entries = await tx
      .selectFrom('entries')
      .leftJoin('tasks', 'tasks.no', 'task_no')
      .select(['seq', 'entries.content', 'task_id', 'outcome'])
      .where(sql<boolean>`seq between ${first} and ${last}`)
      .execute();
    for (const { seq, content, task_id, outcome } of entries) {
      if (!content) continue;
      const index = indexOf(sealing.open<Content>(content), task_id ?? '', sealing.seals);
      const row = { ...index, outcome: index.outcome ?? outcome, content: resealed(content) };
      await tx.updateTable('entries').set(row).where('seq', '=', seq).execute();
    }
  });

  const files = await database.read((db) => db.selectFrom('files').select('id').execute());
  for (const { id } of files) {
    await database.write(async (tx) => {
      const file = await tx.selectFrom('files').selectAll().where('id', '=', id).executeTakeFirst();
      if (file)
        await tx
          .updateTable('files')
          .set(sealing.sealBytes(sealing.openBytes(file)))
          .where('id', '=', id)
          .execute();
      for (const { holder, content } of await tx
        .selectFrom('file_holders')
        .selectAll()
        .where('file_id', '=', id)
        .execute()) {
        const row = sql<boolean>`holder = ${holder} and file_id = ${id}`;
        await tx
          .updateTable('file_holders')
          .set({ content: resealed(content) })
          .where(row)
          .execute();
      }
    });
  }

  await database.write(async (tx, head) => {
    for (const { id, content } of await tx.selectFrom('people').selectAll().execute()) {
      await tx
        .updateTable('people')
        .set({ content: resealed(content) })
        .where('id', '=', id)
        .execute();
    }
    await tx.deleteFrom('tallies').execute();
    for (const caller of [sql`caller`, sql`''`]) {
      await sql`insert into tallies select caller, agent, state, audience, count(*) from (
          select ${caller} as caller, agent, state, audience from tasks where content is not null
        ) as kept group by caller, agent, state, audience`.execute(tx);
    }
    await tx.deleteFrom('cursors').execute();
    head.epoch = randomUUID();
  });
  await database.scrub();
}

/** A transaction for each page of numbers, so that gateways can write in between. */
async function inPages(
  database: Database,
  counter: 'tasks' | 'length',
  rewrite: (tx: Db, first: number, last: number) => Promise<void>,
): Promise<void> {
  for (let first = 1, count = 1; first <= count; first += PAGE) {
    count = await database.write(async (tx, head) => {
      await rewrite(tx, first, first + PAGE - 1);
      return head[counter];
    });
  }
}
