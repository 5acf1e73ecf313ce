/** The fields that narrow a list, the audit and the insights. */

import { Search } from 'lucide-react';
import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import { useAgentFilter, useFilters } from '../data/address.js';
import { useSession, useSeveralAgents } from '../data/session.js';

/** About the time between two keys. */
const TYPING_MS = 250;

const LAST = { date: '9999-12-31', 'datetime-local': '9999-12-31T23:59' };

export interface Bound {
  value: string;
  onChange(value: string): void;
}

export function TextFilter(
  props: Bound & { label: string; type?: keyof typeof LAST; min?: string },
): ReactNode {
  const { label, type, min, value, onChange } = props;
  return (
    <label className="field">
      <span className="label">{label}</span>
      <input
        type={type}
        min={min}
        max={type && LAST[type]}
        autoCapitalize="none"
        spellCheck={false}
        value={value}
        onChange={({ target }) => onChange(target.value)}
      />
    </label>
  );
}

export function SearchBox({ label, value, onChange }: Bound & { label: string }): ReactNode {
  return (
    <label className="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        autoCapitalize="none"
        value={value}
        onChange={({ target }) => onChange(target.value)}
      />
    </label>
  );
}

/** `choices` gives the words for each value. One from the address that is not among them is shown too. */
export function MenuFilter(
  props: Bound & { label: string; choices: Record<string, string>; className?: string },
): ReactNode {
  const { label, choices, value, onChange, className = '' } = props;
  return (
    <label className={`field ${className}`}>
      <span className="label">{label}</span>
      <select value={value} onChange={({ target }) => onChange(target.value)}>
        {Object.entries(choices).map(([each, words]) => (
          <option key={each} value={each}>
            {words}
          </option>
        ))}
        {!Object.hasOwn(choices, value) && (
          <option value={value} disabled>
            Unknown {label.toLowerCase()}
          </option>
        )}
      </select>
    </label>
  );
}

/** Nothing if there is only one agent. */
export function AgentFilter(): ReactNode {
  const names = useSession().agents.map(({ name }) => [name, name]);
  const agent = useAgentFilter();
  const [, change] = useFilters();
  if (!useSeveralAgents()) return null;
  return (
    <MenuFilter
      label="Agent"
      className="agent-filter"
      choices={{ '': 'All agents', ...Object.fromEntries(names) }}
      value={agent ?? ''}
      // Arrow keys go through every agent on their way, and Back should not.
      onChange={(value) => change({ agent: value }, { replace: true })}
    />
  );
}

/** Binds a field to a filter. The address follows once the typing pauses. */
export function useTypedFilter(name: string): Bound {
  const [filters, change] = useFilters();
  const [typed, setTyped] = useState<string>();
  const apply = useEffectEvent(() => {
    change({ [name]: typed }, { replace: true });
    setTyped(undefined);
  });
  useEffect(() => {
    if (typed === undefined) return undefined;
    const timer = setTimeout(apply, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return { value: typed ?? filters[name] ?? '', onChange: setTyped };
}

/** One of a few choices, side by side. */
export function Segments(
  props: Bound & { label: string; choices: Record<string, ReactNode> },
): ReactNode {
  return (
    <fieldset className="segments" aria-label={props.label}>
      {Object.entries(props.choices).map(([each, words]) => (
        <button
          key={each}
          type="button"
          aria-pressed={each === props.value}
          onClick={() => props.onChange(each)}
        >
          {words}
        </button>
      ))}
    </fieldset>
  );
}
