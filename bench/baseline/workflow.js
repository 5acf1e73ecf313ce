import {
  condition,
  defineQuery,
  defineSignal,
  proxyActivities,
  setHandler,
} from '@temporalio/workflow';

const { step } = proxyActivities({ startToCloseTimeout: '1 minute' });

/** The least that Temporal needs for a cycle: two empty activities around a signal and a timer. */
export async function cycle() {
  let waiting = false;
  let answer;
  setHandler(defineQuery('waiting'), () => waiting);
  setHandler(defineSignal('reply'), (text) => {
    answer = text;
  });
  await step();
  waiting = true;
  await condition(() => answer !== undefined, '5 minutes');
  await step();
  return answer;
}
