import type { State } from "../data/catalog";

/** A state's colour and name. */
export function StateName({ state }: { state: Pick<State, "name" | "fill"> }) {
  return (
    <span class="state-name" title={state.name}>
      <i class="swatch" style={{ background: state.fill }} />
      <span class="cut">{state.name}</span>
    </span>
  );
}
