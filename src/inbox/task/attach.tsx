import { Paperclip, X } from 'lucide-react';
import { type ReactNode, useRef } from 'react';
import { describeSize } from '../../client/task-text.js';
import { formatBytes, LIMITS } from '../../core/limits.js';
import { Text } from '../text/text.js';

export function isTooLarge({ size }: File): boolean {
  return size > LIMITS.fileBytes;
}

export interface AttachProps {
  files: File[];
  disabled: boolean;
  onChange(files: File[]): void;
}

/** The files that a new task is to start with. */
export function Attach({ files, disabled, onChange }: AttachProps): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <fieldset className="files" disabled={disabled} aria-label="Files">
      {files.map((file, at) => (
        <div key={at} className="file framed">
          <header>
            <Paperclip />
            <p>
              <Text>{file.name}</Text> <span className="muted">{describeSize(file.size)}</span>
            </p>
            <button
              type="button"
              className="small quiet"
              aria-label={`Remove ${file.name}`}
              onClick={() => onChange(files.toSpliced(at, 1))}
            >
              <X /> Remove
            </button>
          </header>
          {isTooLarge(file) && (
            <p className="problem" role="alert">
              A file is limited to {formatBytes(LIMITS.fileBytes)}.
            </p>
          )}
        </div>
      ))}
      <div>
        <button type="button" className="small" onClick={() => picker.current?.click()}>
          <Paperclip /> Attach files
        </button>
      </div>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          onChange([...files, ...(target.files ?? [])]);
          // Or a file that was removed could not be picked again.
          target.value = '';
        }}
      />
    </fieldset>
  );
}
