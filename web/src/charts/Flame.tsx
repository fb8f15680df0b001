import { type Signal, useSignal } from "@preact/signals";
import type { Flame as Reply } from "../data/replies";
import { duration, percent, plural } from "../format";
import { Toggle } from "../panels/controls";
import { Panel } from "../panels/Panel";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import { theme } from "../theme";
import { type Size, Sized } from "./Chart";
import { FlamePlot, type Frame } from "./FlamePlot";
import { Empty } from "./marks";
import { type FlameProps, WallClock } from "./WallClock";

/** Time by call path, over all threads. */
export function Flame() {
  const { wallClock } = useSession().views;
  /** The keys of the path that fills the width. */
  const focus = useSignal<Frame["key"][]>([]);
  const controls = (
    <>
      <Toggle
        title="Show all of the threads' time by call stack, with waits and I/O under their callers"
        on={wallClock.value}
        set={(on) => ([wallClock.value, focus.value] = [on, []])}
      >
        Wall-clock time
      </Toggle>
      {focus.value.length > 0 && <button onClick={() => (focus.value = [])}>Zoom out</button>}
    </>
  );
  const Graph = wallClock.value ? WallClock : States;
  return <Graph controls={controls} focus={focus} />;
}

function States({ controls, focus }: FlameProps) {
  const session = useSession();
  const flame = useAnswer("flame", { ...session.range.value, ...session.shown.value })?.reply;
  const about = flame?.cut
    ? "too many paths to tell all apart"
    : "click to light, double-click to zoom";
  return (
    <Panel name="flame" about={about} controls={controls}>
      {flame?.frames[0]?.[4] === 0 ? (
        <Empty>No state is open in this range.</Empty>
      ) : (
        flame && <Sized>{(size) => <Plot {...{ ...size, ...flame, focus }} />}</Sized>
      )}
    </Panel>
  );
}

function Plot({ frames, ...rest }: Size & Reply & { focus: Signal<Frame["key"][]> }) {
  const { catalog, highlight } = useSession();
  const share = (time: number) => `${duration(time)}, or ${percent(time / (frames[0]?.[4] ?? 0))}`;
  const paths = frames.map(([parent, key, calls, own, total], place): Frame => {
    const look = () => {
      const state =
        place > 0
          ? catalog.state(key)
          : { name: "All states", fill: theme.value.rule, ink: theme.value.ink };
      const counted = catalog.overview.countsCalls ? [plural(calls, "call")] : [];
      const more = () => (place > 0 ? [`Itself ${share(own)}`, ...counted] : []);
      return {
        ...state,
        say: () => [state.name, `In all ${share(total)}`, ...more()],
        choose: () => place > 0 && highlight.light({ state: state.name }),
      };
    };
    return { parent, key, total, look };
  });
  return <FlamePlot {...rest} label="Flame graph" frames={paths} />;
}
