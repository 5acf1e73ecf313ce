import { keepPreviousData, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import {
  type AgentUsage,
  type Durations,
  type Insights,
  REQUEST_OUTCOMES,
  type RequestFigures,
} from '../../core/api.js';
import { displayName } from '../../core/caller.js';
import { formatUsd } from '../../core/spending.js';
import { listed } from '../../core/text.js';
import { Link, spanOf, useAgentFilter, useFilters } from '../data/address.js';
import { api, refetchInterval } from '../data/client.js';
import { Text } from '../text/text.js';
import { AgentName, KIND_LABELS } from '../ui/badges.js';
import { AgentFilter, Segments, TextFilter, useTypedFilter } from '../ui/filters.js';
import { Notice } from '../ui/notice.js';
import { Failure, Loading } from '../ui/states.js';
import { length, Moment } from '../ui/time.js';
import { Figures, type Series } from './figures.js';

/** A gate is marked if people approved this share of its calls unchanged, in at least so many decisions. */
const RUBBER_STAMP = { share: 0.95, decisions: 10 };

type Waiting = Insights['waiting'][number];

interface Shown {
  insights: Insights;
  asTable: boolean;
}

export function InsightsView(): ReactNode {
  const [filters, change] = useFilters();
  const query = { ...spanOf(filters), agent: useAgentFilter() };
  const read = useQuery({
    queryKey: ['insights', query],
    queryFn: ({ signal }) => api.insights(query, { signal }),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => refetchInterval(state),
  });
  const { data: insights, error } = read;
  const asTable = filters.as === 'tables';
  return (
    <div className="page wide">
      <header className="task-head">
        <h1>Insights</h1>
        <p className="muted">
          Figures of the tasks that you may see
          {insights && (
            <>
              , from <Moment at={insights.from} brief /> to <Moment at={insights.to} brief />
            </>
          )}
          .
        </p>
      </header>
      <div className="filter-bar">
        <AgentFilter />
        <TextFilter label="From" type="date" {...useTypedFilter('from')} />
        <TextFilter label="To" type="date" {...useTypedFilter('to')} />
        <Segments
          label="Show as"
          choices={{ '': 'Charts', tables: 'Tables' }}
          value={asTable ? 'tables' : ''}
          onChange={(as) => change({ as })}
        />
      </div>
      {!insights && (error ? <Failure title="Cannot show insights" query={read} /> : <Loading />)}
      {insights && error && (
        <Notice tone="warn">
          These figures may be out of date. <Text>{error.message}</Text>
        </Notice>
      )}
      {insights && (
        <div className="stack" aria-busy={read.isPlaceholderData}>
          <Headlines {...insights} />
          <Waits insights={insights} asTable={asTable} />
          <Outcomes insights={insights} asTable={asTable} />
          <AnswerTimes insights={insights} asTable={asTable} />
          <Spending insights={insights} asTable={asTable} />
        </div>
      )}
    </div>
  );
}

function Headlines({ waiting, requests, usage }: Insights): ReactNode {
  const [stuck] = longestFirst(waiting);
  const stamps = requests.filter(isRubberStamp).map(subjectOf);
  const priced = usage.filter(({ costUsd }) => costUsd !== undefined);
  const cost = {
    costUsd: priced.length > 0 ? sum(priced, ({ costUsd = 0 }) => costUsd) : undefined,
    unpriced: sum(usage, ({ unpriced }) => unpriced),
  };
  const headlines = [
    [
      'Waiting now',
      number(sum(waiting, ({ count }) => count)),
      stuck && `Longest: ${subjectOf(stuck)}, for ${seconds(stuck.longestSecs)}`,
    ],
    [
      'Requests closed',
      number(sum(requests, ({ total }) => total)),
      `${number(sum(requests, ({ expired }) => expired))} left to expire`,
    ],
    ['Rubber stamps', number(stamps.length), listed(stamps, 'and')],
    [
      'Cost',
      usage.length > 0 ? costOf(cost) : 'None',
      cost.unpriced > 0 && `${counted(cost.unpriced, 'task')} with no known price`,
    ],
  ] as const;
  return (
    <dl className="headlines">
      {headlines.map(([name, figure, remark]) => (
        <div className="card" key={name}>
          <dt className="caption">{name}</dt>
          <dd>
            <strong>{figure}</strong>
            <p className="hint">{remark && <Text>{remark}</Text>}</p>
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Waits({ insights, asTable }: Shown): ReactNode {
  return (
    <Figures<Waiting>
      title="Where work waits"
      about="The requests that are open now, whatever the span. The longest wait is first."
      none="Nothing is waiting."
      rows={longestFirst(insights.waiting)}
      asTable={asTable}
      subject={[
        'Request',
        (row) => (
          <>
            <Link href="/" filters={{ show: 'waiting', ...placeOf(row) }}>
              <Text>{subjectOf(row)}</Text>
            </Link>{' '}
            <AgentName name={row.agent} />{' '}
            <span className="hint">
              <Text>{row.roles.length > 0 ? `for ${listed(row.roles, 'or')}` : ''}</Text>
            </span>
          </>
        ),
      ]}
      {...durations('Waiting')}
      caption={(row) =>
        `${number(row.count)} waiting · median ${seconds(row.medianSecs)} · longest ${seconds(row.longestSecs)}`
      }
    />
  );
}

function Outcomes({ insights, asTable }: Shown): ReactNode {
  const capital = (word: string): string => word.replace(/^./, (first) => first.toUpperCase());
  const series = REQUEST_OUTCOMES.map(
    (outcome): Series<RequestFigures> => ({
      name: capital(outcome),
      color: outcome,
      size: (row) => row[outcome],
    }),
  );
  const median = ({ medianSecs }: RequestFigures): string =>
    medianSecs === undefined ? '–' : seconds(medianSecs);
  return (
    <Figures<RequestFigures>
      title="What becomes of requests"
      about={`A rubber stamp is a gate whose calls people approved unchanged at least ${100 * RUBBER_STAMP.share}% of the time, in ${RUBBER_STAMP.decisions} or more decisions.`}
      none="No request was closed in this span."
      rows={insights.requests}
      asTable={asTable}
      subject={[
        'Request',
        (row) => (
          <>
            <Text>{subjectOf(row)}</Text> <AgentName name={row.agent} />{' '}
            {isRubberStamp(row) && (
              <span className="badge" data-tone="warn">
                Rubber stamp
              </span>
            )}
          </>
        ),
      ]}
      columns={{
        Closed: ({ total }) => number(total),
        ...Object.fromEntries(
          series.map(({ name, size }) => [name, (row: RequestFigures) => number(size(row))]),
        ),
        'Median time': median,
      }}
      series={series}
      shares
      caption={(row) =>
        [
          REQUEST_OUTCOMES.filter((outcome) => row[outcome] > 0)
            .map((outcome) => `${number(row[outcome])} ${outcome}`)
            .join(', '),
          ...(row.medianSecs === undefined ? [] : [`median ${median(row)}`]),
        ].join(' · ')
      }
    />
  );
}

function AnswerTimes({ insights: { timeToAnswer }, asTable }: Shown): ReactNode {
  const lists = {
    Person: timeToAnswer.byPerson.map((row) => ({
      ...row,
      who: displayName({ id: row.person, name: row.name }),
    })),
    Role: timeToAnswer.byRole.map((row) => ({ ...row, who: row.role })),
  };
  return Object.entries(lists).map(([heading, rows]) => (
    <Figures<Durations & { who: string }>
      key={heading}
      title={`Time to answer, by ${heading.toLowerCase()}`}
      about="From a request's opening to each answer."
      none="No one answered in this span."
      rows={rows}
      asTable={asTable}
      subject={[heading, ({ who }) => <Text key={who}>{who}</Text>]}
      {...durations('Answers')}
      caption={(row) =>
        `${counted(row.count, 'answer')} · median ${seconds(row.medianSecs)} · longest ${seconds(row.longestSecs)}`
      }
    />
  ));
}

function Spending({ insights, asTable }: Shown): ReactNode {
  return (
    <Figures<AgentUsage>
      title="Tokens and cost"
      about="Of the tasks that started in the span."
      none="No task started in this span."
      rows={insights.usage}
      asTable={asTable}
      subject={['Agent', ({ agent }) => agent]}
      columns={{
        Tasks: ({ tasks }) => number(tasks),
        'Tokens in': ({ inputTokens }) => number(inputTokens),
        'Of those, cached': ({ cachedInputTokens }) => number(cachedInputTokens),
        'Tokens out': ({ outputTokens }) => number(outputTokens),
        Cost: costOf,
        'Tasks with no price': ({ unpriced }) => number(unpriced),
      }}
      series={[
        { name: 'In', color: 'strong', size: (row) => row.inputTokens - row.cachedInputTokens },
        { name: 'In, cached', color: 'faint', size: (row) => row.cachedInputTokens },
        { name: 'Out', color: 'edited', size: (row) => row.outputTokens },
      ]}
      caption={(row) =>
        `${counted(row.tasks, 'task')} · ${counted(row.inputTokens + row.outputTokens, 'token')} · cost ${costOf(row).toLowerCase()}`
      }
    />
  );
}

/** A bar reaches the median in a strong colour, and goes on to the longest in fainter ones. */
function durations(heading: string): {
  columns: Record<string, (row: Durations) => string>;
  series: Series<Durations>[];
} {
  return {
    columns: {
      [heading]: ({ count }) => number(count),
      Median: ({ medianSecs }) => seconds(medianSecs),
      '9 in 10 within': ({ p90Secs }) => seconds(p90Secs),
      Longest: ({ longestSecs }) => seconds(longestSecs),
    },
    series: [
      { name: 'Median', color: 'strong', size: (row) => row.medianSecs },
      { name: '9 in 10', color: 'middle', size: (row) => row.p90Secs - row.medianSecs },
      { name: 'Longest', color: 'faint', size: (row) => row.longestSecs - row.p90Secs },
    ],
  };
}

function isRubberStamp({ kind, approved, edited, rejected, answered }: RequestFigures): boolean {
  const decisions = approved + edited + rejected + answered;
  return (
    kind === 'approval' &&
    decisions >= RUBBER_STAMP.decisions &&
    approved / decisions >= RUBBER_STAMP.share
  );
}

function longestFirst(waiting: Waiting[]): Waiting[] {
  return waiting.toSorted((a, b) => b.longestSecs - a.longestSecs);
}

function placeOf({ agent, kind, tool }: Waiting): Record<string, string | undefined> {
  return { agent, kind, tool };
}

function subjectOf({ kind, tool }: Pick<Waiting, 'kind' | 'tool'>): string {
  return tool ?? `${KIND_LABELS[kind]}s`;
}

function costOf({ costUsd, unpriced }: Pick<AgentUsage, 'costUsd' | 'unpriced'>): string {
  if (costUsd === undefined) return 'Unknown';
  return unpriced > 0 ? `At least ${formatUsd(costUsd)}` : formatUsd(costUsd);
}

function sum<Row>(rows: Row[], part: (row: Row) => number): number {
  return rows.reduce((total, row) => total + part(row), 0);
}

const number = (count: number): string => count.toLocaleString();
const counted = (count: number, noun: string): string =>
  `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
const seconds = (secs: number): string =>
  (secs < 1 ? 'under 1 s' : length(secs * 1000)).replaceAll(' ', '\u00a0');
