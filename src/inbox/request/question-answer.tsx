import { type ReactNode, useState } from 'react';
import type { QuestionRequest } from '../../core/round.js';
import { Text } from '../text/text.js';
import { TextForm } from './text-form.js';
import type { Answering } from './use-answer.js';

export function QuestionAnswer(props: { request: QuestionRequest } & Answering): ReactNode {
  const { request, ready, frozen, send } = props;
  const [text, setText] = useState('');
  return (
    <>
      {request.options && (
        <fieldset className="options" aria-label="Suggested answers" disabled={frozen}>
          {[...new Set(request.options)].map((option) => (
            <button
              key={option}
              type="button"
              className="small"
              aria-pressed={option === text}
              onClick={() => setText(option)}
            >
              <Text>{option}</Text>
            </button>
          ))}
        </fieldset>
      )}
      <TextForm
        label="Your answer"
        text={text}
        frozen={frozen}
        onChange={setText}
        onSubmit={() => send({ action: 'respond', text })}
      >
        <fieldset className="actions" disabled={!ready}>
          <button type="submit" className="primary" disabled={!text.trim()}>
            Send answer
          </button>
          <button type="button" className="quiet" onClick={() => send({ action: 'decline' })}>
            Decline to answer
          </button>
        </fieldset>
      </TextForm>
    </>
  );
}
