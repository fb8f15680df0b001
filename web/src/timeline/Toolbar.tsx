import { Choice, Toggle } from "../panels/controls";
import { PopButton } from "../panels/PopOut";
import { SaveButtons } from "../panels/SaveButtons";
import { ORDERS } from "../state/arrangement";
import { timelinePicture } from "./export";
import { measure } from "./keys";
import type { Stage } from "./stage";

export function Toolbar({ stage }: { stage: Stage }) {
  const { highlight, rows, measuring, catalog } = stage.session;
  const stepper = (backwards: boolean, label: string, keys: string) => (
    <button
      aria-label={label}
      title={`${label} (${keys})`}
      disabled={!highlight.lit.value}
      onClick={() => void highlight.step(backwards)}
    >
      {backwards ? "‹" : "›"}
    </button>
  );
  return (
    <div class="toolbar">
      <input
        type="search"
        placeholder="Search states  /"
        aria-label="Search"
        value={highlight.lit.value?.text ?? ""}
        onInput={({ currentTarget: { value } }) =>
          (highlight.lit.value = value ? { text: value } : null)
        }
        onKeyDown={({ key, shiftKey, currentTarget }) => {
          if (key === "Enter") void highlight.step(shiftKey);
          if (key === "Escape") currentTarget.blur();
        }}
      />
      {stepper(true, "Previous", "Shift N")}
      {stepper(false, "Next", "N")}
      <Toggle
        title="Measure the selection, or drag out a range (M)"
        on={measuring.value}
        set={() => measure(stage)}
      >
        Measure
      </Toggle>
      <span class="gap" />
      <Choice
        label="Order of rows"
        choices={ORDERS}
        value={rows.order.value}
        set={(order) => (rows.order.value = order)}
      />
      <Toggle
        title="One row for each process"
        on={rows.folded.value}
        set={(on) => rows.foldAll(on)}
      >
        Fold all
      </Toggle>
      {catalog.overview.processes.length > 2 && (
        <Toggle
          title="One row for the processes that spend their time alike"
          on={rows.foldsAlike.value}
          set={(on) => (rows.foldsAlike.value = on)}
        >
          Fold alike
        </Toggle>
      )}
      <SaveButtons name="timeline" picture={(kind) => timelinePicture(stage, kind)} />
      <PopButton panel="timeline" />
    </div>
  );
}
