import { extent, range } from "d3-array";
import { layersOf } from "../data/layers";
import { listOf } from "../data/lists";
import type { Series, Tuning as Session } from "../data/replies";
import { cornersOf, valueAt } from "../data/series";
import { brief, duration, moment, quantity } from "../format";
import { clamp } from "../math";
import { Choice } from "../panels/controls";
import { Panel } from "../panels/Panel";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import { theme } from "../theme";
import { Scale } from "../timeline/scale";
import { Chart, type Part, type Size, Sized } from "./Chart";
import { Layers } from "./Layers";
import { AxisLeft, clipped, TIME_LEFT, TimeAxis } from "./marks";

const PIXELS_PER_COLUMN = 2;
const LEAST_BAND = 38;
const GAP = 14;
/** Positive values that lie this many times apart get a logarithmic axis. */
const WIDE = 16;

/** One counter of a session. */
interface Band {
  name: string;
  counter: number;
  text(value: number): string;
  /** The value that it settled on, or the set point. */
  mark: number | null;
}

/** A session's objective and knobs over time, beneath the threads' states. */
export function Tuning() {
  const { catalog, views } = useSession();
  const { tunings, processes } = catalog.overview;
  const session = tunings[views.tuning.value] ?? tunings[0];
  if (!session) return null;
  const title = ({ title, process }: Session) =>
    processes.length > 1 ? `${title}, process ${processes[process]?.number}` : title;
  const controls = (
    <Choice
      label="Session"
      choices={Object.fromEntries(tunings.map((it, row) => [row, title(it)]))}
      value={String(tunings.indexOf(session))}
      set={(row) => (views.tuning.value = Number(row))}
    />
  );
  const about = [
    netOf(session),
    session.gain !== null && session.gain !== 1 && `a gain of ${session.gain.toFixed(2)} ×`,
    session.setPoint === null && !session.settled && "not settled",
  ];
  return (
    <Panel name="tuning" about={about.filter(Boolean).join(", ")} controls={controls}>
      <Sized>{(size) => <Plot {...size} tuning={session} />}</Sized>
    </Panel>
  );
}

/** What a session gained or lost over the whole run, with its search. */
function netOf({ net, netShare }: Session): string | null {
  const [gained, uncertainty] = net ?? netShare ?? [];
  if (gained === undefined || uncertainty === undefined) return null;
  const text = (value: number) => (net ? duration(value) : `${(100 * value).toFixed(1)}%`);
  return `${gained < 0 ? "lost" : "gained"} ${text(Math.abs(gained))} ± ${text(uncertainty)} in all`;
}

function bandsOf({ objective, setPoint, knobs }: Session, unit = ""): Band[] {
  const measure = (value: number) => (unit === "ns" ? duration(value) : quantity(value, unit));
  const bands = [
    { name: "Objective", counter: objective, text: measure, mark: setPoint },
    ...knobs.map(({ name, counter, choices, chosen }) => ({
      ...{ name, counter, mark: setPoint === null ? chosen : null },
      text: (value: number) =>
        choices[value] ?? (Number.isInteger(value) ? `${value}` : brief(value)),
    })),
  ];
  return bands.filter((band): band is Band => band.counter !== null);
}

/** The ends of a band's axis, and a value's height in it, from 0 to 1. */
function axisOf(corners: [number, number][], mark: number | null) {
  const values = [...corners.map((it) => it[1]), ...(mark === null ? [] : [mark])];
  const [low = 0, high = 0] = extent(values);
  const spread = low > 0 && high > WIDE * low ? Math.log : (value: number) => value;
  const along = (value: number) =>
    high > low ? (spread(value) - spread(low)) / (spread(high) - spread(low)) : 0.5;
  return { ends: [...new Set([low, high])], along };
}

function Plot({ width, height: room, tuning }: Size & { tuning: Session }) {
  const session = useSession();
  const [{ catalog, viewport }, colours] = [session, theme.value];
  const bands = bandsOf(tuning, catalog.overview.counters[tuning.objective ?? -1]?.unit);
  const pitch = Math.max(LEAST_BAND, Math.floor((room - 18) / (bands.length + 1)));
  const plot = {
    ...{ x: TIME_LEFT, y: 0, width: Math.max(1, width - TIME_LEFT) },
    height: pitch * (bands.length + 1),
  };
  const view = {
    ...(session.range.value ?? viewport.whole),
    columns: plot.width / PIXELS_PER_COLUMN,
  };
  const counters = bands.map((it) => it.counter).sort((a, b) => a - b);
  const answer = useAnswer("mix", { ...view, ...session.shown.value });
  const lines = useAnswer(
    "counters",
    counters.length > 0 ? { ...view, counters: listOf(counters) } : null,
  );
  const [mix] = answer?.reply ?? [];
  if (!answer || !mix) return null;

  const { start = 0, end = 1 } = answer.question;
  const scale = new Scale({ start, end }, plot.width);
  const isCurrent = lines?.question.counters === listOf(counters);
  const seriesOf = ({ counter }: Band): Series | undefined =>
    isCurrent ? lines.reply[counters.indexOf(counter)] : undefined;
  const y = (band: number, share: number) => pitch * (band + 1) - GAP / 2 - share * (pitch - GAP);
  const name = (band: number, text: string) => (
    <text x={8} y={y(band, 0.5) + 4} fill={colours.ink}>
      {clipped(text, TIME_LEFT - 80)}
    </text>
  );

  const parts = range(mix.running.length).map((column): Part => {
    const time = mix.start + column * mix.width;
    const said = (band: Band) => {
      const series = seriesOf(band);
      const values = [...new Set((series && valueAt(series, time)) ?? [])].map(band.text);
      return values.length > 0 ? `${band.name}: ${values.join(" to ")}` : [];
    };
    return {
      ...{ ...plot, x: plot.x + scale.x(time), width: mix.width / scale.nsPerPixel },
      say: () => [moment(time), ...bands.flatMap(said)],
    };
  });
  const zoom = (left: number, right: number) =>
    viewport.glide({ start: scale.time(left - plot.x), end: scale.time(right - plot.x) });
  const threads = (value: number) => y(0, value / Math.max(1, mix.threads));
  return (
    <Chart
      label="Knobs and objective over time"
      height={plot.height + 18}
      {...{ width, parts }}
      brush={zoom}
    >
      {name(0, "Threads by state")}
      <AxisLeft
        plot={plot}
        ticks={[0, mix.threads].map((it) => ({ at: threads(it), label: brief(it) }))}
      />
      <g transform={`translate(${plot.x})`}>
        <Layers mix={mix} layers={layersOf(mix, catalog, colours)} scale={scale} y={threads} />
      </g>
      {bands.map((band, index) => {
        const series = seriesOf(band);
        const corners = series ? cornersOf(series, end) : [];
        const { ends, along } = axisOf(corners, band.mark);
        const at = (value: number) => y(index + 1, along(value));
        const points = corners.map(
          ([time, it]) => `${plot.x + clamp(scale.x(time), 0, plot.width)},${at(it)}`,
        );
        return (
          <g key={band.counter} class="band">
            {name(index + 1, band.name)}
            <AxisLeft
              plot={plot}
              ticks={ends.map((it) => ({ at: at(it), label: clipped(band.text(it), 68) }))}
            />
            {band.mark !== null && (
              <path
                d={`M${plot.x},${at(band.mark)}h${plot.width}`}
                stroke={colours.faint}
                stroke-dasharray="2 4"
              />
            )}
            <polyline
              points={points.join(" ")}
              fill="none"
              stroke={index ? colours.accent : colours.ink}
              stroke-width={1.5}
            />
          </g>
        );
      })}
      <TimeAxis plot={plot} scale={scale} />
    </Chart>
  );
}
