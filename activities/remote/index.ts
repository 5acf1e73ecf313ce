import type { RemoteActivities } from '../types.js';
import type { RemoteDependencies } from './calls.js';

/** Most agents delegate to no remote one, and so never load A2A's client. */
export function createRemoteActivities(dependencies: RemoteDependencies): RemoteActivities {
  const calls = async (): Promise<RemoteActivities> =>
    (await import('./calls.js')).remoteCalls(dependencies);
  return {
    findRemote: async (...args) => (await calls()).findRemote(...args),
    startRemote: async (...args) => (await calls()).startRemote(...args),
    lookAtRemote: async (...args) => (await calls()).lookAtRemote(...args),
    cancelRemote: async (...args) => (await calls()).cancelRemote(...args),
  };
}
