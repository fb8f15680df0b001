import { useSignal } from "@preact/signals";
import { ascending, descending } from "d3-array";
import type { ComponentChildren } from "preact";
import { usePaging } from "./paging";

export interface Column<T> {
  title: string;
  /** What it sorts by. */
  key(row: T): number | string;
  cell(row: T): ComponentChildren;
}

interface Props<T> {
  label: string;
  rows: T[];
  /** The first names the row and sorts upwards first. The others are figures, largest first. */
  columns: Column<T>[];
  /** The place of the column that it is sorted by at first. */
  sortedBy: number;
}

export function SortedTable<T>({ label, rows, columns, sortedBy }: Props<T>) {
  const order = useSignal({ place: sortedBy, rising: sortedBy === 0 });
  const { place, rising } = order.value;
  const key = (row: T) => columns[place]?.key(row);
  const compare = rising ? ascending : descending;
  const paging = usePaging(rows.toSorted((a, b) => compare(key(a), key(b))));
  const direction = rising ? "ascending" : "descending";
  const sort = (by: number) => {
    order.value = { place: by, rising: by === place ? !rising : by === 0 };
  };
  return (
    <div class="body">
      <table class="sorted" aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ title }, at) => (
              <th key={title} aria-sort={at === place ? direction : undefined}>
                <button onClick={() => sort(at)}>{title}</button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {paging.rows.map((row, at) => (
            <tr key={at}>
              {columns.map((column) => (
                <td key={column.title}>{column.cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {paging.more}
    </div>
  );
}
