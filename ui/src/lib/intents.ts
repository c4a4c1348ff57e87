import { intentOf } from '../../../services/core/base/intents.ts';
import { nameOf } from './format.ts';

export { intentOf };

/** `path` is the folder that they go to. */
export function intentFor(action: 'move' | 'copy' | 'delete', paths: string[], path = ''): string {
  const values = { count: paths.length, name: nameOf(paths[0] ?? ''), path };
  return intentOf(paths.length === 1 ? action : `${action}_many`, values);
}

export function uploadIntent(count: number, isBackup: boolean): string {
  const action = isBackup ? 'back_up' : 'upload';
  return intentOf(count === 0 ? 'upload_folders' : count === 1 ? `${action}_one` : action, { count });
}
