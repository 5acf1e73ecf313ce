import { useMutation, useQuery } from '@tanstack/react-query';
import { Download, FileText } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { describeFile, filesOf } from '../../client/task-text.js';
import type { TaskDetail } from '../../core/api.js';
import { type FileRef, isText, SHOWN_TYPES, safeName } from '../../core/files.js';
import { api } from '../data/client.js';
import { Text, Verbatim } from '../text/text.js';
import { saveAs } from '../ui/save.js';

/** A longer text is only downloaded, since a part of it could be taken for the whole. */
const SHOWN_TEXT_BYTES = 64 * 1024;

export function Files({ task }: { task: TaskDetail }): ReactNode {
  const files = filesOf(task);
  if (files.length === 0) return null;
  return (
    <section aria-labelledby="files">
      <header className="section-head">
        <h2 id="files">Files</h2>
      </header>
      <div className="files">
        {files.map((file) => (
          <FileCard key={`${file.id} ${file.tool} ${file.name}`} taskId={task.taskId} file={file} />
        ))}
      </div>
    </section>
  );
}

interface FileProps {
  taskId: string;
  file: FileRef;
}

export function FileCard({
  taskId,
  file,
  open = false,
}: FileProps & { open?: boolean }): ReactNode {
  const { name, mediaType, size } = file;
  const canShow =
    SHOWN_TYPES.includes(mediaType) || (isText(mediaType) && size <= SHOWN_TEXT_BYTES);
  const [shown, setShown] = useState(open && canShow);
  const download = useMutation({
    mutationFn: async () => saveAs(safeName(name), await api.download(taskId, file.id)),
  });
  return (
    <div className="file framed">
      <header>
        <FileText />
        <p>
          <strong>
            <Text>{name}</Text>
          </strong>{' '}
          <span className="muted">
            <Text>{describeFile(file)}</Text>
          </span>
        </p>
        <div className="tools">
          {canShow && (
            <button
              type="button"
              className="small quiet"
              aria-label={`${shown ? 'Hide' : 'Show'} ${name}`}
              onClick={() => setShown(!shown)}
            >
              {shown ? 'Hide' : 'Show'}
            </button>
          )}
          <button
            type="button"
            className="small quiet"
            aria-label={`Download ${name}`}
            disabled={download.isPending}
            onClick={() => download.mutate()}
          >
            <Download /> Download
          </button>
        </div>
      </header>
      {download.error && <Problem>{`Nothing was saved. ${download.error.message}`}</Problem>}
      {shown && <Content taskId={taskId} file={file} />}
    </div>
  );
}

function Content({ taskId, file }: FileProps): ReactNode {
  const { data, error } = useQuery({
    queryKey: ['file', taskId, file.id, file.mediaType],
    async queryFn({ signal }) {
      const bytes = await api.download(taskId, file.id, { signal });
      return isText(file.mediaType) ? new TextDecoder().decode(bytes) : bytes;
    },
    // Its id is the hash of its bytes, so they never change.
    staleTime: Infinity,
    gcTime: 0,
  });
  if (error) return <Problem>{`The file cannot be shown. ${error.message}`}</Problem>;
  if (data === undefined) return <p className="hint">Reading…</p>;
  return typeof data === 'string' ? <Verbatim>{data}</Verbatim> : <Picture {...{ file, data }} />;
}

/** The browser is told one of `SHOWN_TYPES`, so whatever the bytes are, it takes them for no page. */
function Picture({ file, data }: { file: FileRef; data: ArrayBuffer }): ReactNode {
  const [address, setAddress] = useState<string>();
  const [broken, setBroken] = useState(false);
  useEffect(() => {
    const made = URL.createObjectURL(new Blob([data], { type: file.mediaType }));
    setAddress(made);
    return () => URL.revokeObjectURL(made);
  }, [data, file.mediaType]);
  if (!address) return null;
  if (file.mediaType !== 'application/pdf') {
    if (broken) return <Problem>This is not an image that the browser can show.</Problem>;
    return <img src={address} alt={file.name} onError={() => setBroken(true)} />;
  }
  if (navigator.pdfViewerEnabled) return <iframe src={`${address}#navpanes=0`} title={file.name} />;
  return <p className="hint">This browser shows no PDF in a page. Download it to read it.</p>;
}

function Problem({ children }: { children: string }): ReactNode {
  return (
    <p className="problem" role="alert">
      <Text>{children}</Text>
    </p>
  );
}
