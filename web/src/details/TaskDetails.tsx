import { lifeOf } from "../data/life";
import type { Relation, Task } from "../data/replies";
import { duration, moment, plural } from "../format";
import { arrivalTarget, lastInput, spanTarget } from "../state/selection";
import { useSession } from "../state/session";
import { Fact, Jump, SiteText } from "./parts";
import { SourceText } from "./SourceText";
import { List, TaskJump, TaskList } from "./task-lists";

interface Props {
  task: Task;
  /** The start of the run that is selected. */
  current?: number | undefined;
  /** Whether to show the source of its spawn site. */
  source?: boolean;
}

/** A task's origin, life and relations. */
export function TaskDetails({ task, current, source = true }: Props) {
  const session = useSession();
  const { catalog } = session;
  const last = lastInput(session.selection.value);
  const { id, entry, created, parent, join, runs } = task;
  return (
    <>
      <dl>
        <Fact name="Spawn site">{entry.site && <SiteText site={entry.site} />}</Fact>
        <Fact name="Created">
          <Jump to={spanTarget(created)}>{moment(created.time)}</Jump> on{" "}
          {catalog.trackName(created.track)}
        </Fact>
        <Fact name="Parent">{parent && <TaskJump task={parent} at={created.time} />}</Fact>
        <Fact name="Depth">{task.depth > 1 && task.depth}</Fact>
        <Fact name="Awaited by">
          {join && <Jump to={arrivalTarget(join)}>{catalog.state(join.region).name}</Jump>}
        </Fact>
      </dl>
      <Life task={task} />
      {last && (
        <p class="buttons">
          <button
            title="What it had to wait for last: an input, or else its spawn (B)"
            onClick={() => void session.visit(last)}
          >
            Back to the last input
          </button>
        </p>
      )}
      {(runs.count > 1 || current === undefined) && (
        <List title="Runs" list={runs} heads={["On", "Queued", "Ran"]}>
          {({ track, eligible, start, end }) => ({
            current: start === current,
            cells: [
              <Jump to={{ kind: "task", id, at: start }}>{catalog.trackName(track)}</Jump>,
              duration(start - eligible),
              duration(end - start),
            ],
          })}
        </List>
      )}
      <List title="Depends on" list={task.inputs} heads={["Task", "Ready at"]}>
        {(relation) => ({ cells: cellsOf(relation, "from") })}
      </List>
      <List title="Needed by" list={task.dependents} heads={["Task", "Ran at"]}>
        {(relation) => ({ cells: cellsOf(relation, "to") })}
      </List>
      {source && <SourceText site={entry.site} />}
      <TaskList title="Children" list={task.children} />
    </>
  );
}

function cellsOf(relation: Relation, end: "from" | "to") {
  const point = relation.link[end];
  return [<Peer relation={relation} end={end} />, point ? moment(point.time) : "never"];
}

function Peer({ relation: { link, task }, end }: { relation: Relation; end: "from" | "to" }) {
  const { catalog } = useSession();
  const point = link[end];
  return (
    <span class="peer">
      {task && <TaskJump task={task} at={point?.time} />}
      {!task && point && <Jump to={spanTarget(point)}>{catalog.trackName(point.track)}</Jump>}
      {link.kind === "wake" && <small>wake</small>}
    </span>
  );
}

const STATES = [
  ["Waiting", "waiting", "For its inputs, or set aside"],
  ["Eligible", "eligible", "It could have run, and waited for a thread"],
  ["Executing", "executing", "It ran"],
] as const;

function Life({ task }: { task: Task }) {
  const { catalog } = useSession();
  const style = { "--executing": catalog.state(task.entry.region).fill };
  return (
    <div class="life" style={style}>
      <div class="parts" aria-hidden="true">
        {lifeOf(task).map(({ state, start, end }) => (
          <i key={start} class={state} style={{ flex: end - start }} />
        ))}
      </div>
      <dl>
        {STATES.map(([name, key, meaning]) => (
          <Fact key={key} name={name}>
            <span class="state-name" title={meaning}>
              <i class={`swatch ${key}`} />
              {duration(task[key])}
              {key === "executing" && task.runs.count !== 1 && (
                <> in {plural(task.runs.count, "run")}</>
              )}
            </span>
          </Fact>
        ))}
        <Fact name="Completed">{task.end ? moment(task.end.time) : "Never"}</Fact>
      </dl>
    </div>
  );
}
