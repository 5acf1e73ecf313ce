/** One set of rows, as bars or as a table, so that the two cannot disagree. */

import { type ReactNode, useId, useState } from 'react';

/** How many bars are drawn before the reader asks for the rest. */
const FIRST_BARS = 10;

export interface Series<Row> {
  name: string;
  /** The name of its colour in insights.css. */
  color: string;
  size(row: Row): number;
}

export interface FiguresProps<Row> {
  title: string;
  about: string;
  /** Said in place of no rows. */
  none: string;
  rows: Row[];
  asTable: boolean;
  subject: [heading: string, label: (row: Row) => ReactNode];
  columns: Record<string, (row: Row) => string>;
  /** The parts of a bar, from left to right. */
  series: Series<Row>[];
  /** Each bar is drawn at full length, so that it shows shares. */
  shares?: boolean;
  caption(row: Row): ReactNode;
}

export function Figures<Row>(props: FiguresProps<Row>): ReactNode {
  const { title, about, none, rows, asTable } = props;
  const id = useId();
  return (
    <section className="card padded stack figures" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        <p className="hint">{rows.length > 0 ? about : none}</p>
      </header>
      {rows.length > 0 && (asTable ? <Table {...props} /> : <Bars {...props} />)}
    </section>
  );
}

function Bars<Row>({ rows, series, shares, subject, caption }: FiguresProps<Row>): ReactNode {
  const [whole, setWhole] = useState(false);
  const lengthOf = (row: Row): number => series.reduce((sum, { size }) => sum + size(row), 0);
  const longest = Math.max(...rows.map(lengthOf));
  return (
    <>
      <ul className="legend" aria-hidden="true">
        {series.map(({ name, color }) => (
          <li key={name} data-color={color}>
            {name}
          </li>
        ))}
      </ul>
      <ul className="bars">
        {rows.slice(0, whole ? undefined : FIRST_BARS).map((row, index) => (
          <li key={index}>
            <span className="label">{subject[1](row)}</span>
            <span className="bar" aria-hidden="true">
              {series
                .filter(({ size }) => size(row) > 0)
                .map(({ name, color, size }) => (
                  <span
                    key={name}
                    title={name}
                    data-color={color}
                    style={{ width: `${(100 * size(row)) / (shares ? lengthOf(row) : longest)}%` }}
                  />
                ))}
            </span>
            <span className="hint">{caption(row)}</span>
          </li>
        ))}
      </ul>
      {!whole && rows.length > FIRST_BARS && (
        <button type="button" className="small" onClick={() => setWhole(true)}>
          Show all {rows.length}
        </button>
      )}
    </>
  );
}

function Table<Row>({ title, rows, subject, columns }: FiguresProps<Row>): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <section className="scrolls" tabIndex={0} aria-label={`Table: ${title}`}>
      <table>
        <thead>
          <tr>
            {[subject[0], ...Object.keys(columns)].map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              <th scope="row">{subject[1](row)}</th>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
