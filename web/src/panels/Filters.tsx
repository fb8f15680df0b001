/** The parts of the legend that are about more than one state. */

import { group, range } from "d3-array";
import type { State } from "../data/catalog";
import { bytes } from "../format";
import type { MessageFilter } from "../state/filter";
import { useSession } from "../state/session";
import { changed } from "../state/sets";
import { Choice } from "./controls";
import { usePaging } from "./paging";

/** Sizes are chosen among powers of two, at which the trace's summaries tell messages apart. */
const SIZES = range(31).map((power) => 2 ** power);

/** Shows or hides some states together. */
export function StatesBox({ states }: { states: State[] }) {
  const { filter } = useSession();
  const shown = states.filter((state) => !filter.hidden.value.has(state)).length;
  return (
    <input
      type="checkbox"
      checked={shown === states.length}
      indeterminate={shown > 0 && shown < states.length}
      onChange={(event) => filter.show(states, event.currentTarget.checked)}
    />
  );
}

export function Categories({ states }: { states: State[] }) {
  const categories = [...group(states, (state) => state.category)];
  if (categories.length < 2) return null;
  return (
    <details>
      <summary>Filter by category</summary>
      {categories.map(([category, members]) => (
        <label key={category}>
          <StatesBox states={members} />
          {category}
        </label>
      ))}
    </details>
  );
}

export function Messages() {
  const { catalog, filter, profile } = useSession();
  const { communicator, tag, least, most } = filter.messages.value;
  if (!profile.value?.messages) return null;
  const set = (change: MessageFilter) =>
    (filter.messages.value = { ...filter.messages.value, ...change });
  const choice = (
    label: string,
    value: number | undefined,
    options: [number, string][],
    key: keyof MessageFilter,
  ) => (
    <label>
      <span class="gap">{label}</span>
      <Choice
        label={label}
        choices={Object.fromEntries([
          ["", "Any"],
          ...options.map(([it, text]) => [`=${it}`, text]),
        ])}
        value={value === undefined ? "" : `=${value}`}
        set={(text) => set({ [key]: text ? Number(text.slice(1)) : undefined })}
      />
    </label>
  );
  const names = catalog.overview.communicators.map((name, row): [number, string] => [
    row,
    `${name} (${row})`,
  ]);
  return (
    <details>
      <summary>Filter messages</summary>
      {choice("Communicator", communicator, names, "communicator")}
      <label>
        <span class="gap">Tag</span>
        <input
          type="text"
          inputMode="numeric"
          placeholder="Any"
          value={tag ?? ""}
          onInput={({ currentTarget: { value } }) =>
            set({ tag: value.replace(/\D|^0+(?=\d)/g, "").slice(0, 19) || undefined })
          }
        />
      </label>
      {choice(
        "At least",
        least,
        SIZES.filter((it) => it <= (most ?? it)).map((it) => [it, bytes(it)]),
        "least",
      )}
      {choice(
        "Less than",
        most,
        SIZES.filter((it) => it > (least ?? 0)).map((it) => [it - 1, bytes(it)]),
        "most",
      )}
    </details>
  );
}

/** Gives the counters of one name a row in each process. */
export function Counters({ part }: { part: string }) {
  const { catalog, rows } = useSession();
  const names = [...new Set(catalog.overview.counters.map(({ name }) => name))];
  const { rows: listed, more } = usePaging(
    names.filter((name) => name.toLowerCase().includes(part)),
    100,
  );
  if (listed.length === 0) return null;
  const show = (name: string, shown: boolean) =>
    (rows.counters.value = changed(rows.counters.value, [name], shown));
  return (
    <div class="group">
      <div class="fixed group-title">Counters</div>
      {listed.map((name) => (
        <label key={name}>
          <input
            type="checkbox"
            checked={rows.counters.value.has(name)}
            onChange={(event) => show(name, event.currentTarget.checked)}
          />
          <span class="cut" title={name}>
            {name}
          </span>
        </label>
      ))}
      {more}
    </div>
  );
}
