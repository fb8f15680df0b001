import { max, range, sum, ticks } from "d3-array";
import { IDLE, layersOf } from "../data/layers";
import { listOf } from "../data/lists";
import type { Series } from "../data/replies";
import { boundsOf, cornersOf, valueAt } from "../data/series";
import { brief, count, moment, quantity } from "../format";
import { clamp } from "../math";
import { Choice } from "../panels/controls";
import { Panel } from "../panels/Panel";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import { theme } from "../theme";
import { Scale } from "../timeline/scale";
import { Chart, type Part, type Size, Sized } from "./Chart";
import { Layers, stepsOf } from "./Layers";
import { AxisLeft, Key, TIME_LEFT, TimeAxis } from "./marks";

const PIXELS_PER_COLUMN = 4;
/** A counter is laid over the states for this many processes, a line each. */
const MAX_LINES = 16;
const MAX_SAID = 6;

/** How many threads are in each state over time. */
export function Mountain() {
  const { catalog, views } = useSession();
  const names = new Set(catalog.overview.counters.map(({ name }) => name));
  const choices = Object.fromEntries([
    ["", "No counter"],
    ...[...names].map((name) => [name, name]),
  ]);
  const controls = names.size > 0 && (
    <Choice
      label="Counter"
      choices={choices}
      value={views.overlay.value}
      set={(name) => (views.overlay.value = name)}
    />
  );
  return (
    <Panel name="mountain" about="threads in each state" controls={controls}>
      <Sized>{(size) => <Plot {...size} />}</Sized>
    </Panel>
  );
}

function Plot({ width, height }: Size) {
  const session = useSession();
  const [{ catalog, viewport, views, highlight }, colours] = [session, theme.value];
  const plot = {
    x: TIME_LEFT,
    y: 18,
    width: Math.max(1, width - TIME_LEFT),
    height: Math.max(1, height - 38),
  };
  const view = {
    ...(session.range.value ?? viewport.whole),
    columns: plot.width / PIXELS_PER_COLUMN,
  };
  const counters = catalog.overview.counters
    .flatMap(({ name }, row) => (name === views.overlay.value ? [row] : []))
    .slice(0, MAX_LINES);
  const answer = useAnswer("mix", { ...view, ...session.shown.value });
  const eligible = useAnswer("eligible", catalog.overview.tasks > 0 ? view : null)?.reply;
  const lines =
    useAnswer("counters", counters.length > 0 ? { ...view, counters: listOf(counters) } : null)
      ?.reply ?? [];
  const [mix] = answer?.reply ?? [];
  if (!answer || !mix) return null;

  const scale = new Scale(
    { start: answer.question.start ?? 0, end: answer.question.end ?? 1 },
    plot.width,
  );
  const layers = layersOf(mix, catalog, colours);
  const along = (low: number, high: number) => (value: number) =>
    plot.y + (plot.height * (high - value)) / (high - low);
  const threads = along(0, Math.max(1, mix.threads));
  const queue = Math.max(mix.threads, max(eligible?.tasks ?? []) ?? 0);
  const bounds = lines.map(boundsOf);
  const [low, high] = [
    Math.min(...bounds.map((it) => it[0])),
    Math.max(...bounds.map((it) => it[1])),
  ];
  const { name: counter = "", unit } = catalog.overview.counters[counters[0] ?? -1] ?? {};
  const line = (series: Series) =>
    cornersOf(series, scale.range.end)
      .map(([time, value]) => `${clamp(scale.x(time), 0, plot.width)},${along(low, high)(value)}`)
      .join(" ");

  const parts = range(mix.running.length).map((column): Part => {
    const start = mix.start + column * mix.width;
    const here = () =>
      layers
        .map((layer) => ({ ...layer, value: layer.values[column] ?? 0 }))
        .filter((it) => it.value > 0);
    const most = () => here().sort((a, b) => b.value - a.value);
    const queued = eligible?.tasks[Math.floor((start - eligible.start) / eligible.width)];
    return {
      ...{ ...plot, x: plot.x + scale.x(start), width: mix.width / scale.nsPerPixel },
      say: () => [
        moment(start),
        ...most()
          .slice(0, MAX_SAID)
          .map(({ name, value }) => `${name}: ${brief(value)}`),
        ...(queued === undefined ? [] : [`Eligible tasks: ${brief(queued)}`]),
        ...lines
          .slice(0, 1)
          .flatMap((it) => valueAt(it, start)?.slice(1) ?? [])
          .map((it) => `${counter}: ${quantity(it, unit)}`),
      ],
      choose(y) {
        let top = 0;
        const layer =
          y === undefined
            ? most().find((it) => it.state)
            : here().find((it) => threads((top += it.value)) <= y);
        if (layer?.state) highlight.light({ state: layer.name });
      },
    };
  });
  const notes = [
    mix.sampled < mix.threads && [
      `Estimated from ${count(mix.sampled)} of ${count(mix.threads)} threads`,
      colours.faint,
    ],
    eligible && [
      `— Eligible tasks, ${queue > mix.threads ? `from 0 to ${brief(queue)}` : "on the same scale"}`,
      colours.ink,
    ],
    lines.length > 0 && [
      `╌ ${counter}, from ${quantity(low, unit)} to ${quantity(high, unit)}`,
      colours.accent,
    ],
  ].filter((note) => Array.isArray(note));
  const haloed = (shape: object, stroke: string) =>
    [colours.paper, stroke].map((colour, top) => {
      const Shape = "d" in shape ? "path" : "polyline";
      return (
        <Shape key={top} fill="none" stroke={colour} stroke-width={top ? 1.5 : 3.5} {...shape} />
      );
    });
  const shortened = layers.map((it) => ({
    ...it,
    name: it.state ? it.name : it.name === IDLE ? "Idle workers" : it.name.replace(/.*, in/, "In"),
  }));
  const zoom = (left: number, right: number) =>
    viewport.glide({ start: scale.time(left - plot.x), end: scale.time(right - plot.x) });
  return (
    <Chart label="Threads in each state over time" {...{ width, height, parts }} brush={zoom}>
      <AxisLeft
        plot={plot}
        ticks={ticks(0, mix.threads, Math.min(mix.threads, plot.height / 40)).map((it) => ({
          at: threads(it),
          label: brief(it),
        }))}
      />
      <TimeAxis plot={plot} scale={scale} />
      <Key items={shortened.sort((a, b) => sum(b.values) - sum(a.values))} height={height} />
      <g transform={`translate(${plot.x})`}>
        <Layers mix={mix} layers={layers} scale={scale} y={threads} />
        {eligible &&
          haloed(
            {
              d: stepsOf(eligible, scale, eligible.tasks.map(along(0, queue))),
            },
            colours.ink,
          )}
        {lines.map((series) =>
          haloed({ points: line(series), "stroke-dasharray": "9 3" }, colours.accent),
        )}
        <text y={12}>
          {notes.map(([text, fill], place) => (
            <tspan key={place} dx={place && 20} fill={fill}>
              {text}
            </tspan>
          ))}
        </text>
      </g>
    </Chart>
  );
}
