import type { ComponentChildren } from "preact";
import { CsvButton } from "./buttons";
import { type CsvCell, heading } from "./csv";
import { Card } from "./layout";
import { figure } from "./numbers";

export interface Column<Row> {
  label: string;
  unit?: string;
  /** Numbers align right; long text wraps, and a name does on a narrow screen. */
  kind?: "number" | "short" | "name" | "long";
  /** What CSV holds, unrounded. A column without it is for the screen alone. */
  value?: (row: Row) => CsvCell;
  show?: (row: Row) => ComponentChildren;
  csvOnly?: boolean;
}

function shown<Row>(column: Column<Row>, row: Row): ComponentChildren {
  if (column.show) return column.show(row);
  const value = column.value?.(row);
  return typeof value === "string" ? value : figure(value);
}

function csvRows<Row>(columns: Column<Row>[], rows: Row[]): CsvCell[][] {
  const exported = columns.filter((column) => column.value);
  return [
    exported.map((column) => heading(column.label, column.unit)),
    ...rows.map((row) => exported.map((column) => column.value?.(row))),
  ];
}

export function Table<Row>(props: {
  title: string;
  note?: ComponentChildren;
  columns: Column<Row>[];
  rows: Row[];
  /** Keeps a row's inputs with it when the order changes. */
  rowKey?: (row: Row) => string;
  chosen?: Row;
  folded?: boolean;
  /** On a phone, puts a row's cells under each other: for text and boxes, which nobody compares down a column. */
  stacks?: boolean;
  controls?: ComponentChildren;
}) {
  const { title, rows } = props;
  const columns = props.columns.filter((column) => !column.csvOnly);
  return (
    <Card
      title={title}
      note={props.note}
      folded={props.folded}
      actions={<CsvButton title={title} rows={() => csvRows(props.columns, rows)} />}
    >
      {props.controls}
      <div class="scroller" tabIndex={0} role="group" aria-label={`${title}, table`}>
        <table class={props.stacks ? "stacks" : undefined}>
          <thead>
            <tr>
              {columns.map((column) => (
                <th scope="col" class={column.kind ?? "number"}>
                  {column.label} {column.unit && <small>{column.unit}</small>}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={props.rowKey?.(row)} class={row === props.chosen ? "chosen" : undefined}>
                {columns.map((column) => (
                  <td class={column.kind ?? "number"} data-label={column.label}>
                    {shown(column, row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}
