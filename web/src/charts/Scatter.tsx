import { group, max, sum } from "d3-array";
import { duration, moment, plural } from "../format";
import { Panel } from "../panels/Panel";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import { Scale } from "../timeline/scale";
import { Chart, type Part, type Size, Sized } from "./Chart";
import { AxisLeft, Empty, Key, logTicks, TIME_LEFT, TimeAxis } from "./marks";

/** The side of a bin, and the radius of its dot for one task and for the most. */
const [BIN, LEAST, MOST] = [8, 2.4, 4.4];

/** Tasks by when they started and how long they ran. */
export function Scatter() {
  return (
    <Panel name="scatter" about="time executing against start; a larger dot is more tasks" saved>
      <Sized>{(size) => <Plot {...size} />}</Sized>
    </Panel>
  );
}

function Plot({ width, height }: Size) {
  const session = useSession();
  const { catalog, viewport, filter } = session;
  const plot = {
    x: TIME_LEFT,
    y: 8,
    width: Math.max(1, width - TIME_LEFT),
    height: Math.max(1, height - 28),
  };
  const bins = { columns: plot.width / BIN, rows: Math.min(200, Math.ceil(plot.height / BIN)) };
  const answer = useAnswer("scatter", {
    ...(session.range.value ?? viewport.whole),
    ...bins,
    states: filter.states.value,
  });
  if (!answer) return null;
  const { start, edges, dots, width: columnWidth } = answer.reply;
  if (dots.length === 0) return <Empty>No task starts in this range.</Empty>;

  const scale = new Scale(
    { start: answer.question.start ?? 0, end: answer.question.end ?? 1 },
    plot.width,
  );
  const [low = 1, high = 2] = [edges[0], edges.at(-1)];
  const y = (length: number) =>
    plot.y + plot.height * (1 - Math.log(length / low) / Math.log(high / low));
  const most = Math.log(1 + (max(dots, (dot) => dot[3]) ?? 1));
  const all = dots.map(([region, column, row, count, id]) => {
    const [from = 1, to = 1, time] = [edges[row], edges[row + 1], start + column * columnWidth];
    const [state, radius] = [
      catalog.state(region),
      LEAST + ((MOST - LEAST) * Math.log(count)) / most,
    ];
    return {
      ...{ state, count, radius, width: BIN, height: BIN },
      ...{
        x: plot.x + scale.x(time + columnWidth / 2) - BIN / 2,
        y: y(Math.sqrt(from * to)) - BIN / 2,
      },
      say: () => [
        state.name,
        `${plural(count, "task")} of ${duration(from)} to ${duration(to)}`,
        `Starting at ${moment(time)}`,
      ],
      choose: () => void session.visit({ kind: "task", id }),
    };
  });
  const inView = all.filter((dot) => dot.x + BIN > plot.x && dot.x < width);
  // The commonest type lies lowest, so that it hides no rare one.
  const types = [...group(inView, (dot) => dot.state)].sort(
    (a, b) => sum(b[1], (it) => it.count) - sum(a[1], (it) => it.count),
  );
  const parts: Part[] = types.flatMap(([, dots]) => dots);
  const circle = ({ x, y, radius: r }: (typeof all)[number]) =>
    `M${(x + BIN / 2 - r).toFixed(1)},${(y + BIN / 2).toFixed(1)}a${r},${r} 0 1 0 0,-.01`;
  const zoom = (left: number, right: number) =>
    viewport.glide({ start: scale.time(left - plot.x), end: scale.time(right - plot.x) });
  return (
    <Chart label="Tasks by start and length" {...{ width, height, parts }} brush={zoom}>
      <AxisLeft
        plot={plot}
        ticks={logTicks(low, high, plot.height / 28).map((it) => ({
          at: y(it),
          label: duration(it),
        }))}
      />
      <TimeAxis plot={plot} scale={scale} />
      <Key items={types.map(([state]) => state)} height={height} />
      {types.map(([{ name, fill }, dots]) => (
        <path key={name} fill={fill} fill-opacity={0.85} d={dots.map(circle).join("")} />
      ))}
    </Chart>
  );
}
