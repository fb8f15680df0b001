/** Lists of tasks and their runs, which may be cut. */

import type { ComponentChildren } from "preact";
import type { Listed, Relative } from "../data/replies";
import { count, duration } from "../format";
import { StateName } from "../panels/StateName";
import { useSession } from "../state/session";
import { Jump } from "./parts";

/** Leads to a task: to its run at that time, or else to its first. */
export function TaskJump({ task, at }: { task: Relative; at?: number | undefined }) {
  const { catalog } = useSession();
  return (
    <Jump to={{ kind: "task", id: task.id, at }}>
      <span class="task-name">
        <StateName state={catalog.state(task.region)} />
        <small>#{task.id}</small>
      </span>
    </Jump>
  );
}

export function lengthOf({ count: length, more }: Listed<unknown>): string {
  return `${more ? "at least " : ""}${count(length)}`;
}

interface Props<T> {
  title: string;
  list: Listed<T>;
  heads: string[];
  children: (item: T) => { cells: ComponentChildren[]; current?: boolean };
}

/** An empty list is left out. */
export function List<T>({ title, list, heads, children }: Props<T>) {
  if (list.count === 0) return null;
  return (
    <>
      <h3>
        {title} <small>{lengthOf(list)}</small>
      </h3>
      <table aria-label={title}>
        <thead>
          <tr>
            {heads.map((head) => (
              <th key={head}>{head}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {list.items.map(children).map(({ cells, current }, place) => (
            <tr key={place} aria-current={current}>
              {cells.map((cell, column) => (
                <td key={column}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {list.items.length < list.count && (
        <p class="more">
          {count(list.items.length)} of {lengthOf(list)} are listed.
        </p>
      )}
    </>
  );
}

export function TaskList({ title, list }: { title: string; list: Listed<Relative> }) {
  return (
    <List title={title} list={list} heads={["Task", "Executing"]}>
      {(task) => ({ cells: [<TaskJump task={task} />, duration(task.executing)] })}
    </List>
  );
}
