import { defineHooks } from 'holdpoint';

export default defineHooks({
  onToolCall({ taskId, tool, ran }) {
    console.log(`${taskId}: ${tool} ${ran ? 'ran' : 'did not run'}`);
  },
});
