import type { State } from "../data/catalog";

/** A state's colour and name. */
export function StateName({ state }: { state: Pick<State, "name" | "fill"> }) {
  // Names that differ only in their line stay apart when they are cut.
  const [head, line] = state.name.split(/(?=:\d+$)/);
  return (
    <span class="state-name" title={state.name}>
      <i class="swatch" style={{ background: state.fill }} />
      <span class="words">
        <span class="cut">{head}</span>
        {line}
      </span>
    </span>
  );
}
