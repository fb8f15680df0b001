import { useSignal } from "@preact/signals";
import { extent, range, sum } from "d3-array";
import type { Matrix as Reply } from "../data/replies";
import { brief, bytes, capital, exactBytes, plural } from "../format";
import { Toggle } from "../panels/controls";
import { Panel } from "../panels/Panel";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import { theme } from "../theme";
import { Chart, type Part, type Size, Sized } from "./Chart";
import { Empty } from "./marks";

const LARGEST_CELL = 72;
/** The opacity of the cell with the least. */
const FAINTEST = 0.22;

/** A square of the matrix: its first sender and receiver, and how many of each. */
interface Square {
  top: number;
  left: number;
  side: number;
}

/** Who sent how much to whom. */
export function Matrix() {
  const session = useSession();
  const { catalog, filter, views } = session;
  const square = useSignal<Square | null>(null);
  const all = { top: 0, left: 0, side: catalog.overview.processes.length };
  const answer = useAnswer("matrix", {
    ...session.range.value,
    ...filter.messages.value,
    ...(square.value ?? all),
  });
  const cells = answer?.reply.cells ?? [];
  const controls = (
    <>
      <Toggle
        title="Count messages, in place of their bytes"
        on={views.counts.value}
        set={(on) => (views.counts.value = on)}
      >
        Counts
      </Toggle>
      {square.value && <button onClick={() => (square.value = null)}>Zoom out</button>}
    </>
  );
  const about = `${plural(
    sum(cells, (it) => it[2]),
    "message",
  )}, ${bytes(sum(cells, (it) => it[3]))}`;
  return (
    <Panel name="matrix" about={about} controls={controls} saved>
      {answer && cells.length === 0 ? (
        <Empty>No such message starts in this range.</Empty>
      ) : (
        answer && (
          <Sized>
            {(size) => (
              <Plot
                {...{ ...size, ...answer.reply, ...answer.question }}
                zoom={(to) => (square.value = to)}
              />
            )}
          </Sized>
        )
      )}
    </Panel>
  );
}

function Plot({
  width,
  height,
  step,
  cells,
  top,
  left,
  side,
  zoom,
}: Size & Reply & Square & { zoom: (to: Square) => void }) {
  const { catalog, highlight, views, isCoarse } = useSession();
  const [{ processes }, { accent, grid, paper, ink }] = [catalog.overview, theme.value];
  const [x, y, lines] = [96, 34, Math.ceil(side / step)];
  const [across, down] = [width - x - 150, height - y - 8].map((room) =>
    Math.max(1, Math.min(LARGEST_CELL, room / lines)),
  ) as [number, number];
  const [figure, say] = views.counts.value ? [2 as const, brief] : [3 as const, bytes];
  const [least = 0, most = 0] = extent(cells, (cell) => cell[figure]);
  const strength = (value: number) =>
    most > least
      ? FAINTEST +
        ((1 - FAINTEST) * Math.log((value + 1) / (least + 1))) / Math.log((most + 1) / (least + 1))
      : 0.8;
  const name = (first: number) => {
    const last = Math.min(first + step, processes.length) - 1;
    return last > first
      ? `${catalog.processName(first)}–${processes[last]?.number}`
      : catalog.processName(first);
  };
  const parts = cells.map(([row, column, count, size]): Part => {
    const [from, to] = [top + row * step, left + column * step];
    return {
      ...{ x: x + column * across, y: y + row * down, width: across, height: down },
      say: () => [
        `${capital(name(from))} → ${name(to)}`,
        `${plural(count, "message")}, ${exactBytes(size)}`,
      ],
      choose: () =>
        step === 1
          ? highlight.light({ measure: "latency", from, to })
          : isCoarse || zoom({ top: from, left: to, side: step }),
    };
  });
  const labels = (pitch: number, room: number) => range(0, lines, Math.ceil(room / pitch));
  const legend = x + lines * across + 24;
  return (
    <Chart label="Communication matrix" {...{ width, height, parts }}>
      <text x={x} y={13}>
        To
      </text>
      <text x={8} y={y + 11}>
        From
      </text>
      {labels(across, 44).map((at) => (
        <text key={at} x={x + (at + 0.5) * across} y={y - 5} text-anchor="middle">
          {processes[left + at * step]?.number}
        </text>
      ))}
      {labels(down, 14).map((at) => (
        <text key={at} x={x - 6} y={y + (at + 0.5) * down + 4} text-anchor="end">
          {processes[top + at * step]?.number}
        </text>
      ))}
      <rect x={x} y={y} width={lines * across} height={lines * down} fill={grid} />
      {parts.map(({ x, y, width, height }, place) => {
        const [value, gap] = [cells[place]?.[figure] ?? 0, +(Math.min(width, height) > 8)];
        return (
          <g key={place}>
            <rect
              x={x}
              y={y}
              width={width - gap}
              height={height - gap}
              fill={accent}
              fill-opacity={strength(value)}
            />
            {width > 58 && height > 15 && (
              <text
                x={x + width / 2}
                y={y + height / 2 + 4}
                text-anchor="middle"
                fill={strength(value) > 0.6 ? paper : ink}
              >
                {say(value)}
              </text>
            )}
          </g>
        );
      })}
      {[...new Set([most, Math.round(Math.sqrt((most + 1) * (least + 1)) - 1), least])].map(
        (value, place) => (
          <g key={value}>
            <rect
              x={legend}
              y={y + 18 * place}
              width={12}
              height={12}
              fill={accent}
              fill-opacity={strength(value)}
            />
            <text x={legend + 18} y={y + 18 * place + 10}>
              {say(value)}
            </text>
          </g>
        ),
      )}
    </Chart>
  );
}
