import { useSignal } from "@preact/signals";
import type { FunctionComponent } from "preact";
import { Activities } from "../activities/Activities";
import { Code } from "../blame/Code";
import { Variables } from "../blame/Variables";
import { Flame } from "../charts/Flame";
import { Histogram } from "../charts/Histogram";
import { Matrix } from "../charts/Matrix";
import { Mountain } from "../charts/Mountain";
import { Scatter } from "../charts/Scatter";
import { TaskGraph } from "../charts/TaskGraph";
import { Tuning } from "../charts/Tuning";
import { follow } from "../drag";
import { clamp } from "../math";
import { useSession } from "../state/session";
import { type PanelName, PANELS, type Tab, TABS, tabsOf } from "../state/views";
import { PopButton } from "./PopOut";
import { Tables } from "./Profile";

export const CONTENTS: Record<Tab, FunctionComponent> = {
  activities: Activities,
  profile: Tables,
  histogram: Histogram,
  mountain: Mountain,
  tuning: Tuning,
  flame: Flame,
  matrix: Matrix,
  scatter: Scatter,
  graph: TaskGraph,
  variables: Variables,
  code: Code,
};

/** Stands in for a panel that has been popped out. */
export function Away({ panel }: { panel: PanelName }) {
  return (
    <p class="away">
      {PANELS[panel]} is in a window of its own. <PopButton panel={panel} />
    </p>
  );
}

/** The statistics, one at a time. With a `first` height, its top edge can be dragged. */
export function Dock({ first }: { first?: number }) {
  const session = useSession();
  const [{ tab, popped }, tabs] = [session.views, tabsOf(session)];
  const chosen = tabs.includes(tab.value) ? tab.value : "profile";
  const [Content, height] = [CONTENTS[chosen], useSignal(first)];
  const resize = (to: number) => (height.value = clamp(to, 30, innerHeight - 240));
  const onGripKey = (event: KeyboardEvent) => {
    const by = { ArrowUp: 40, ArrowDown: -40 }[event.key];
    if (by) event.preventDefault();
    resize((height.value ?? 0) + (by ?? 0));
  };
  return (
    <div class={`dock ${first ? "" : "gap"}`} style={{ height: first && height.value }}>
      {first && (
        <div
          class="grip"
          role="separator"
          aria-label="Height of the statistics"
          aria-valuenow={height}
          tabIndex={0}
          onKeyDown={onGripKey}
          onPointerDown={(press) =>
            follow(press, { move: ({ clientY }) => resize(innerHeight - clientY) })
          }
        />
      )}
      <div class="tabs" role="tablist">
        {tabs.map((name, place) => (
          <button
            key={name}
            role="tab"
            title={`Key ${place + 1}`}
            aria-selected={name === chosen}
            onClick={() => (tab.value = name)}
          >
            {TABS[name]}
          </button>
        ))}
      </div>
      <div class="tables" role="tabpanel">
        {popped.value.has(chosen) ? <Away panel={chosen} /> : <Content />}
      </div>
    </div>
  );
}
