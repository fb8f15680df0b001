import { Chart, type Size, Sized } from "../charts/Chart";
import { clipped, Empty, TIME_LEFT, TimeAxis, widthOf } from "../charts/marks";
import type { Activities as Reply } from "../data/replies";
import { bytes, capital, count, duration } from "../format";
import { Choice } from "../panels/controls";
import { Panel } from "../panels/Panel";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import { LAYOUTS } from "../state/views";
import { theme } from "../theme";
import { Scale } from "../timeline/scale";
import { byActivity, byPlace, curveOf, type Layout, ROW } from "./layout";
import { type Line, type Marks, marksOf } from "./marks";

const [AXIS, CURVE, SCROLLBAR] = [20, 56, 10];
const [BLOCKED, MOVE] = ["#e2553c", "#b7791f"];
const PLACE_COLOURS = ["#2f6fde", "#1a8f7a", "#8a4fd0", "#5d8a1c", "#c2478f", "#2388b0", "#66728a"];
/** A move of this many bytes has them written beside it. */
const LABELLED = 1024;

/** Where activities go, where they block, and what they take along. */
export function Activities() {
  const { views, catalog } = useSession();
  const waits = catalog.overview.places?.tellsWaits
    ? "thick is busy, red dashes are blocked"
    : "blocking is not known";
  return (
    <Panel
      name="activities"
      about={`${waits}; a wider move copies more; drag to zoom`}
      controls={
        <Choice
          label="Layout"
          choices={LAYOUTS}
          value={views.layout.value}
          set={(layout) => (views.layout.value = layout)}
        />
      }
    >
      <Sized>{(size) => <Plot {...size} />}</Sized>
    </Panel>
  );
}

function Plot(size: Size) {
  const session = useSession();
  const { catalog, viewport, views } = session;
  const width = Math.max(TIME_LEFT + 3, size.width - SCROLLBAR);
  const answer = useAnswer("activities", {
    ...(session.range.value ?? viewport.whole),
    columns: Math.min(2000, Math.ceil((width - TIME_LEFT) / 2)),
  });
  if (!answer?.reply) return null;
  const { question, reply } = answer;
  if (reply.count === 0) return <Empty>No activity lives in this range.</Empty>;

  const [scale, inRows] = [new Scale(question, width - TIME_LEFT), views.layout.value === "rows"];
  const room = { y: AXIS, height: size.height - AXIS - 1, gap: 3 * scale.nsPerPixel };
  const layout = inRows
    ? byActivity(reply, AXIS + CURVE + 6)
    : byPlace(reply, catalog.overview.processes.length, room);
  const marks = marksOf(reply, { session, layout, scale, left: TIME_LEFT, inRows });
  const zoom = (left: number, right: number) =>
    viewport.glide({ start: scale.time(left - TIME_LEFT), end: scale.time(right - TIME_LEFT) });
  const [height, { paper, heading }] = [layout.height, theme.value];
  const all = `${count(reply.count)}${reply.more ? "+" : ""}`;
  return (
    <Chart label="Activities" {...{ width, height }} parts={marks.parts} brush={zoom}>
      {layout.bands.map(({ process, y, height }) => (
        <rect key={y} {...{ y, width, height }} fill={process % 2 ? paper : heading} />
      ))}
      <Shapes {...{ marks, layout, inRows }} />
      <rect width={TIME_LEFT} height={height} fill={paper} />
      <TimeAxis plot={{ x: TIME_LEFT, y: 0, width: scale.width, height: 0 }} scale={scale} />
      <text x={8} y={14} class="count">
        {reply.drawn.length < reply.count
          ? `The longest ${count(reply.drawn.length)} of ${all}`
          : `${all} ${reply.count === 1 ? "activity" : "activities"}`}
      </text>
      {layout.bands.map(({ process, y, height }) => (
        <text key={y} x={8} y={y + Math.min(height / 2, 40) + 4} fill={theme.value.ink}>
          {capital(catalog.processName(process))}
        </text>
      ))}
      {inRows && <Rows {...{ reply, layout, scale }} />}
    </Chart>
  );
}

function placeColour(process: number): string {
  return PLACE_COLOURS[process % PLACE_COLOURS.length] ?? MOVE;
}

function Shapes({ marks, layout, inRows }: { marks: Marks; layout: Layout; inRows: boolean }) {
  const { catalog, selection } = useSession();
  const chosen = selection.value?.kind === "activity" ? selection.value.activity.id : null;
  const opacity = (id: string | null) => (chosen === null || chosen === id ? 1 : 0.55);
  const { thickness } = layout;
  return (
    <>
      {marks.lines.map(({ id, ends: [x1, y1, x2, y2], stroke }, place) => (
        <line
          key={place}
          class={stroke ? "move" : "tie"}
          {...{ x1, y1, x2, y2 }}
          stroke={stroke ? MOVE : theme.value.waiting}
          stroke-width={stroke || 0.75}
          opacity={0.8 * opacity(id)}
        />
      ))}
      {marks.stretches.map(({ id, kind, process, region, x, y, width }, place) => (
        <line
          key={place}
          class={kind}
          {...{ x1: x, x2: x + width, y1: y, y2: y }}
          stroke={
            kind === "blocked"
              ? BLOCKED
              : inRows
                ? placeColour(process)
                : catalog.state(region).fill
          }
          stroke-width={kind === "busy" ? thickness : 2}
          stroke-dasharray={kind === "busy" ? undefined : "4 2"}
          opacity={opacity(id)}
        />
      ))}
      {labelsOf(marks.lines).map(({ x, y, text }) => (
        <text
          key={`${x} ${y}`}
          class="volume"
          {...{ x, y }}
          fill={theme.value.ink}
          stroke={theme.value.paper}
          stroke-width={3}
          paint-order="stroke"
        >
          {text}
        </text>
      ))}
    </>
  );
}

/** The volumes of the largest moves, as far as they keep clear of one another. */
function labelsOf(lines: Line[]): { x: number; y: number; text: string }[] {
  const labels: ReturnType<typeof labelsOf> = [];
  const large = lines.filter((line) => line.bytes >= LABELLED).sort((a, b) => b.bytes - a.bytes);
  for (const { ends, bytes: size } of large.slice(0, 200)) {
    const [[x1, y1, x2, y2], text] = [ends, bytes(size)];
    const [x, y] =
      y1 === y2 ? [x1 - widthOf(text), y1 + 4] : [(x1 + x2) / 2 + 5, (y1 + y2) / 2 + 4];
    const isClear = (it: (typeof labels)[number]) =>
      Math.abs(it.y - y) > 12 || it.x > x + widthOf(text) + 4 || x > it.x + widthOf(it.text) + 4;
    if (labels.every(isClear)) labels.push({ x, y, text });
  }
  return labels;
}

/** The curve of bytes, and each row's name. */
function Rows({ reply, layout, scale }: { reply: Reply; layout: Layout; scale: Scale }) {
  const { catalog } = useSession();
  const [curve, most] = curveOf(reply.bytes, scale.width, CURVE);
  const column = (scale.range.end - scale.range.start) / reply.bytes.length;
  const places = catalog.overview.processes.slice(0, PLACE_COLOURS.length);
  return (
    <>
      <path
        class="curve"
        d={curve}
        transform={`translate(${TIME_LEFT} ${AXIS})`}
        fill={MOVE}
        fill-opacity={0.35}
        stroke={MOVE}
      />
      <text x={8} y={AXIS + 12} fill={theme.value.ink}>
        Bytes copied
      </text>
      <text x={8} y={AXIS + 26}>
        up to {bytes(most)} in {duration(column)}
      </text>
      <text x={8} y={AXIS + 48}>
        At
      </text>
      {places.map(({ number }, process) => (
        <g key={process} transform={`translate(${26 + 19 * process} ${AXIS + 37})`}>
          <rect width={17} height={14} rx={2} fill={placeColour(process)} />
          <text x={8.5} y={11} text-anchor="middle" fill="#fff">
            {number}
          </text>
        </g>
      ))}
      {reply.drawn.map(({ id, name, region }) => (
        <text key={id} class="row" x={8} y={layout.y(id, 0) + ROW / 4}>
          <tspan fill={theme.value.ink}>{name} </tspan>
          {clipped(catalog.state(region).name, TIME_LEFT - 12 - widthOf(name))}
        </text>
      ))}
    </>
  );
}
