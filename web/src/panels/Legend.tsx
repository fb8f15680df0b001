import { useSignal } from "@preact/signals";
import { sum } from "d3-array";
import { type State, WORKING } from "../data/catalog";
import { IDLE, outsideStates } from "../data/layers";
import { count } from "../format";
import { useSession } from "../state/session";
import { theme } from "../theme";
import { Categories, Counters, Messages, StatesBox } from "./Filters";
import { usePaging } from "./paging";
import { PopButton } from "./PopOut";
import { StateName } from "./StateName";

const GROUPS = [
  "Tasks",
  "Waiting",
  "Program",
  "Communication",
  "I/O and sleep",
  "Set-up and other",
] as const;

function groupOf({ category, waits, task }: State): (typeof GROUPS)[number] {
  if (waits) return "Waiting";
  if (task) return "Tasks";
  if (category === "user") return "Program";
  if (category === "system") return "I/O and sleep";
  const talks = ["message", "completion", "collective", "one-sided"].includes(category);
  return talks ? "Communication" : "Set-up and other";
}

/** Names the colours, and hides and shows states and arrows. */
export function Legend() {
  const { catalog, filter, profile } = useSession();
  const search = useSignal("");
  const times = new Map(profile.value?.regions.map((row) => [row.name, row.exclusive]));
  profile.value?.instants.forEach((name) => times.set(name, times.get(name) ?? 0));
  const states = [...catalog.states.values()]
    // Some regions only name links, or were declared and never entered.
    .filter(({ name }) => !profile.value || times.has(name))
    .filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()))
    .sort((a, b) => (times.get(b.name) ?? 0) - (times.get(a.name) ?? 0));
  return (
    <section class="panel legend" aria-label="Legend">
      <header>
        <h2>Legend</h2>
        <input
          type="search"
          placeholder="Find a state"
          aria-label="Find a state"
          value={search}
          onInput={(event) => (search.value = event.currentTarget.value)}
        />
        <PopButton panel="legend" />
      </header>
      <div class="body">
        <Categories states={states} />
        <Messages />
        <label>
          <input
            type="checkbox"
            checked={filter.arrows}
            onChange={(event) => (filter.arrows.value = event.currentTarget.checked)}
          />
          <svg class="swatch" viewBox="0 0 12 12" aria-hidden="true">
            <path d="M1 1l9 9m0-5v5H5" fill="none" stroke="currentColor" stroke-width="1.3" />
          </svg>
          Arrows
          <Thinning />
        </label>
        {states.some(({ waits }) => waits) && (
          <label>
            <input
              type="checkbox"
              checked={filter.bands}
              onChange={(event) => (filter.bands.value = event.currentTarget.checked)}
            />
            <i class="swatch band" />
            Bands over collectives
          </label>
        )}
        {catalog.overview.sampled && (
          <label title="Where a thread is in no state: its innermost function of the program's own">
            <input
              type="checkbox"
              checked={filter.functions}
              onChange={(event) => (filter.functions.value = event.currentTarget.checked)}
            />
            <i class="swatch sampled" />
            Sampled functions
          </label>
        )}
        <div class="fixed">
          <StateName state={{ name: outsideStates(catalog), fill: theme.value.running }} />
        </div>
        {catalog.overview.tracks.some((track) => track.worker) && (
          <div class="fixed">
            <StateName state={{ name: IDLE, fill: theme.value.idle }} />
          </div>
        )}
        {catalog.overview.tasks > 0 && (
          <div class="fixed">
            <StateName state={WORKING} />
          </div>
        )}
        {GROUPS.map((title) => (
          <Group key={title} title={title} states={states.filter((s) => groupOf(s) === title)} />
        ))}
        <Counters part={search.value.toLowerCase()} />
      </div>
    </section>
  );
}

function Thinning() {
  const { filter, arrows } = useSession();
  const [drawn, withheld] = [arrows.arrows.value, arrows.withheld];
  const all = sum(drawn, (arrow) => arrow.count);
  if (!filter.arrows.value) return null;
  if (withheld > 0) {
    const why = `About ${count(withheld)} dependencies and wakes would hide the tasks.`;
    return <small title={`${why} Click a task to see its own.`}>zoom in for those of tasks</small>;
  }
  if (arrows.thinned) return <small title="Zoom in to see all.">some of those that pass</small>;
  if (all === drawn.length) return null;
  return (
    <small title="The longest of each group stands for the rest. Zoom in to see all.">
      {count(drawn.length)} of about {count(all)}
    </small>
  );
}

function Group({ title, states }: { title: string; states: State[] }) {
  const { rows, more } = usePaging(states, 100);
  if (states.length === 0) return null;
  return (
    <div class="group">
      <label class="group-title">
        <StatesBox states={states} />
        {title}
      </label>
      {rows.map((state) => (
        <label key={state.name}>
          <StatesBox states={[state]} />
          <StateName state={state} />
        </label>
      ))}
      {more}
    </div>
  );
}
