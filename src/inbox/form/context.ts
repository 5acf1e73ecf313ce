import { createContext, use } from 'react';
import type { Path } from './changes.js';
import type { Draft } from './use-draft.js';

export interface FormState {
  draft: Draft;
  secrets: string[];
  frozen: boolean;
}

export const FormContext = createContext<FormState | undefined>(undefined);

/** The path of the field that is being rendered, which the library does not tell its widgets. */
export const PathContext = createContext<Path>([]);

export function useField(): FormState & { path: Path; secret: boolean; problem?: string } {
  const form = use(FormContext) as FormState;
  const path = use(PathContext);
  const secret = form.secrets.some((name) => path.length === 0 || name === path[0]);
  const problem = form.draft.problems.find((each) => each.path.join('/') === path.join('/'));
  return { ...form, path, secret, problem: problem?.message };
}
