import { type Signal, useSignal } from "@preact/signals";
import { group, max } from "d3-array";
import type { Flame as Reply } from "../data/replies";
import { duration, percent, plural } from "../format";
import { Panel } from "../panels/Panel";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import { theme } from "../theme";
import { Chart, type Part, type Size, Sized } from "./Chart";
import { clipped, Empty } from "./marks";

const ROW = 19;
const LEAST_WIDTH = 0.5;

/** Time by call path, over all threads. */
export function Flame() {
  const session = useSession();
  const flame = useAnswer("flame", { ...session.range.value, ...session.shown.value })?.reply;
  /** The regions of the path that fills the width. */
  const focus = useSignal<number[]>([]);
  const controls = focus.value.length > 0 && (
    <button onClick={() => (focus.value = [])}>Zoom out</button>
  );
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

function Plot({ width, height, frames, focus }: Size & Reply & { focus: Signal<number[]> }) {
  const { catalog, highlight } = useSession();
  const all = frames.map(([parent, region, calls, own, total], place) => ({
    place,
    parent,
    region,
    calls,
    own,
    total,
  }));
  const [root, children] = [all[0], group(all.slice(1), (frame) => frame.parent)];
  if (!root) return null;
  const boxes: (Part & { name: string; fill: string; ink: string })[] = [];
  const pending = [{ frame: root, path: [] as number[], x: 8, room: width - 16 }];
  for (const { frame, path, x, room } of pending) {
    const state =
      path.length > 0
        ? catalog.state(frame.region)
        : { name: "All states", fill: theme.value.rule, ink: theme.value.ink };
    const share = (time: number) => `${duration(time)}, or ${percent(time / root.total)}`;
    boxes.push({
      ...{ ...state, x, y: 6 + path.length * ROW, width: room, height: ROW },
      say: () => [
        state.name,
        `In all ${share(frame.total)}`,
        ...(path.length > 0 ? [`Itself ${share(frame.own)}`, plural(frame.calls, "call")] : []),
      ],
      choose: () => path.length > 0 && highlight.light({ state: state.name }),
      open: () => (focus.value = path),
    });
    const own = (children.get(frame.place) ?? []).sort((a, b) => b.total - a.total);
    const focused =
      path.every((region, depth) => region === focus.value[depth]) &&
      own.find(({ region }) => region === focus.value[path.length]);
    let left = x;
    for (const child of focused ? [focused] : own) {
      const part = focused ? room : (room * child.total) / frame.total;
      if (part >= LEAST_WIDTH)
        pending.push({ frame: child, path: [...path, child.region], x: left, room: part });
      left += part;
    }
  }
  return (
    <Chart
      label="Flame graph"
      width={width}
      height={Math.max(height, (max(boxes, (box) => box.y) ?? 0) + ROW + 6)}
      parts={boxes}
    >
      {boxes.map(({ x, y, width, name, fill, ink }, place) => (
        <g key={place}>
          <rect x={x} y={y} width={width > 2 ? width - 1 : width} height={ROW - 1} fill={fill} />
          {width > 30 && (
            <text x={x + 4} y={y + 13} fill={ink}>
              {clipped(name, width - 8)}
            </text>
          )}
        </g>
      ))}
    </Chart>
  );
}
