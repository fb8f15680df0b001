import { max, sum, ticks } from "d3-array";
import type { Histogram as Reply } from "../data/replies";
import type { Measure } from "../data/source";
import { brief, BY_MEASURE, count, percent, plural } from "../format";
import { Choice, Toggle } from "../panels/controls";
import { Panel } from "../panels/Panel";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import type { HistogramChoice } from "../state/views";
import { theme } from "../theme";
import { Chart, type Part, type Size, Sized } from "./Chart";
import { AxisBottom, AxisLeft, Empty, logTicks } from "./marks";

const TITLES: Record<Measure, string> = {
  duration: "Duration",
  latency: "Message latency",
  size: "Message size",
  bandwidth: "Message bandwidth",
};
const BINS = [10, 20, 50, 100, 200];
const TAILS = ["Bottom 1%", "Bottom 5%", "Top 5%", "Top 1%"];
/** The list of states has the ones with the most time, up to this many. */
const MAX_STATES = 500;
/** However few it holds, a bin stays visible. */
const LEAST_HEIGHT = 2;

/** How the lengths of spans, or a measure of messages, are spread. */
export function Histogram() {
  const session = useSession();
  const { catalog, views, filter, highlight, isCoarse } = session;
  const { state, ...choice } = views.histogram.value;
  const ofSpans = choice.measure === "duration";
  const own =
    state === undefined ? {} : { states: catalog.regionsOf(({ name }) => name === state) };
  const scope = ofSpans ? { ...session.shown.value, ...own } : filter.messages.value;
  const answer = useAnswer("histogram", { ...session.range.value, ...scope, ...choice });
  const set = (change: Partial<HistogramChoice>) =>
    (views.histogram.value = { ...views.histogram.value, ...change });
  const whole = { low: undefined, high: undefined };
  const light = (low: number, high: number) =>
    highlight.light({ measure: choice.measure, low, high, ...(ofSpans && { state }) });

  const { regions = [], messages = 0 } = session.profile.value ?? {};
  const states = [
    ...regions.slice(0, MAX_STATES).map(({ name }) => name),
    ...(state === undefined ? [] : [state]),
  ];
  const controls = (
    <>
      <Choice
        label="Measure"
        choices={messages > 0 ? TITLES : { duration: TITLES.duration }}
        value={choice.measure}
        set={(measure) => set({ measure, ...whole })}
      />
      {ofSpans && (
        <Choice
          label="State"
          choices={Object.fromEntries([
            ["", "All states"],
            ...states.map((name) => [`=${name}`, name]),
          ])}
          value={state === undefined ? "" : `=${state}`}
          set={(key) => set({ state: key ? key.slice(1) : undefined, ...whole })}
        />
      )}
      {!isCoarse && (
        <>
          <Choice
            label="Bins"
            choices={Object.fromEntries([...BINS, choice.bins].map((it) => [it, `${it} bins`]))}
            value={`${choice.bins}`}
            set={(bins) => set({ bins: Number(bins) })}
          />
          <Toggle title="Bins of equal width" on={choice.linear} set={(linear) => set({ linear })}>
            Linear
          </Toggle>
        </>
      )}
      {TAILS.map((name, place) => {
        const tail = answer?.reply.tails[place];
        return (
          <button key={name} disabled={!tail} onClick={() => tail && light(tail[0], tail[1])}>
            {name}
          </button>
        );
      })}
      {(choice.low ?? choice.high) !== undefined && (
        <button onClick={() => set(whole)}>Zoom out</button>
      )}
    </>
  );
  const fill = (ofSpans && catalog.states.get(state ?? "")?.fill) || theme.value.other;
  const zoom = isCoarse ? undefined : (low: number, high: number) => set({ low, high });
  return (
    <Panel
      name="histogram"
      about={answer ? plural(sum(answer.reply.counts), ofSpans ? "span" : "message") : ""}
      controls={controls}
      saved
    >
      {answer?.reply.counts.length === 0 ? (
        <Empty>
          {ofSpans ? "No such span ends in this range." : "No such message starts in this range."}
        </Empty>
      ) : (
        answer && (
          <Sized>
            {(size) => (
              <Plot
                {...{ ...size, ...answer.reply, fill, light, zoom }}
                measure={answer.question.measure ?? "duration"}
                linear={answer.question.linear && !isCoarse}
              />
            )}
          </Sized>
        )
      )}
    </Panel>
  );
}

interface Props extends Size, Reply {
  measure: Measure;
  linear: boolean;
  fill: string;
  light: (low: number, high: number) => void;
  zoom: ((low: number, high: number) => void) | undefined;
}

function Plot({ width, height, edges, counts, coarse, measure, linear, fill, light, zoom }: Props) {
  const lit = useSession().highlight.lit.value;
  const plot = { x: 52, y: 10, width: Math.max(1, width - 110), height: Math.max(1, height - 32) };
  const [low = 0, end = 1, say] = [edges[0], edges.at(-1), BY_MEASURE[measure]];
  // On a logarithmic scale, 0 stands where a half would.
  const place = (value: number) => (linear ? value : Math.log(Math.max(0.5, value)));
  const x = (value: number) =>
    plot.x + (plot.width * (place(value) - place(low))) / (place(end) - place(low));
  const bins = counts.map((count, bin) => ({
    count,
    low: edges[bin] ?? 0,
    high: (edges[bin + 1] ?? 0) - 1,
  }));
  const [all, most] = [sum(counts), max(counts) ?? 1];
  const y = (count: number) => plot.y + plot.height * (1 - count / most);
  const filled = bins.filter(({ count }) => count > 0);
  const parts = filled.map((bin): Part => ({
    ...{ ...plot, x: x(bin.low), width: Math.max(1, x(bin.high + 1) - x(bin.low)) },
    say: () => [
      [...new Set([say(bin.low), say(bin.high)])].join(" to "),
      `${count(bin.count)}, or ${percent(bin.count / all)}`,
    ],
    choose: () => light(bin.low, bin.high),
    open: () => zoom?.(bin.low, bin.high),
  }));
  const brush = (left: number, right: number) => {
    const chosen = bins.filter((bin) => x(bin.high + 1) > left && x(bin.low) < right);
    if (chosen[0]) zoom?.(chosen[0].low, chosen.at(-1)?.high ?? 0);
  };
  const [room, base] = [plot.width / 80, measure === "size" || measure === "bandwidth" ? 2 : 10];
  const marks =
    linear || end < 3 * low
      ? ticks(low, end, room).filter(Number.isInteger)
      : logTicks(Math.max(1, low), end, room, base);
  return (
    <Chart label="Histogram" {...{ width, height, parts }} brush={zoom && brush}>
      <AxisLeft
        plot={plot}
        ticks={ticks(0, most, Math.min(most, plot.height / 35)).map((it) => ({
          at: y(it),
          label: brief(it),
        }))}
      />
      <AxisBottom plot={plot} ticks={marks.map((it) => ({ at: x(it), label: say(it) }))} />
      {filled.map((bin, at) => {
        const [{ x = 0, width = 0 } = {}, top] = [
          parts[at],
          Math.min(y(bin.count), y(0) - LEAST_HEIGHT),
        ];
        const isLit =
          lit?.measure === measure &&
          bin.high >= (lit.low ?? 0) &&
          bin.low <= (lit.high ?? Infinity);
        return (
          <rect
            key={at}
            x={x}
            y={top}
            width={width > 3 ? width - 1 : width}
            height={y(0) - top}
            fill={isLit ? theme.value.accent : fill}
          />
        );
      })}
      {coarse && (
        <text x={width - 8} y={14} text-anchor="end">
          Edges are rounded to steps of 4%
        </text>
      )}
    </Chart>
  );
}
