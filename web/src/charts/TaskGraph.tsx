import { graphlib, layout } from "@dagrejs/dagre";
import { useMemo } from "preact/hooks";
import type { Graph } from "../data/replies";
import { brief, duration, plural } from "../format";
import { Panel } from "../panels/Panel";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import { theme } from "../theme";
import { Chart, type Part, type Size, Sized } from "./Chart";
import { clipped, Empty, widthOf } from "./marks";

/** The types with the most time, and the edges with the most links, up to these many. */
const [MAX_TYPES, MAX_EDGES] = [60, 200];
const DASHES: Record<string, string> = { spawn: "1.5 3", wake: "5 3" };

/** Which types of task spawn, wake and feed which. */
export function TaskGraph() {
  const graph = useAnswer("graph", { ...useSession().range.value })?.reply;
  const cut = graph && (graph.types.length > MAX_TYPES || graph.edges.length > MAX_EDGES);
  const about = `dotted: spawns, dashed: wakes, solid: dependencies${cut ? "; the largest only" : ""}`;
  return (
    <Panel name="graph" about={about} whole={graph?.whole}>
      {graph?.types.length === 0 ? (
        <Empty>No task is created in this range.</Empty>
      ) : (
        graph && <Sized>{(size) => <Plot {...size} graph={graph} />}</Sized>
      )}
    </Panel>
  );
}

type Point = { x: number; y: number };

/** Its label's place, and its way. */
type Line = Point & { points: Point[] };

/** Above a node, with a place for each kind. */
function loop(node: Size & Point, kind: string): Line {
  const [x, top] = [node.x + ({ spawn: -42, wake: 42 }[kind] ?? 0), node.y - node.height / 2];
  const corners = [
    [-10, 0],
    [-20, -20],
    [20, -20],
    [10, 0],
  ] as const;
  return { x, y: top - 28, points: corners.map(([dx, dy]) => ({ x: x + dx, y: top + dy })) };
}

function arrange({ types, edges }: Graph, isShown: (name: string) => boolean) {
  const graph = new graphlib.Graph({ multigraph: true });
  graph.setGraph({
    rankdir: "LR",
    nodesep: 44,
    ranksep: 40,
    edgesep: 44,
    marginx: 14,
    marginy: 40,
  });
  const shown = [...types.entries()].filter(([, [name]]) => isShown(name)).slice(0, MAX_TYPES);
  for (const [place, [name]] of shown)
    graph.setNode(`${place}`, {
      width: Math.min(240, Math.max(130, widthOf(name) + 20)),
      height: 38,
    });
  const kept = edges.filter(([, from, to]) => graph.hasNode(`${from}`) && graph.hasNode(`${to}`));
  const heaviest = kept.sort((a, b) => b[3] - a[3]).slice(0, MAX_EDGES);
  for (const [kind, from, to] of heaviest.filter((edge) => edge[1] !== edge[2]))
    graph.setEdge(`${from}`, `${to}`, { width: 30, height: 12, labelpos: "c" }, kind);
  layout(graph);
  return {
    size: graph.graph() as Size,
    nodes: shown.map(([place, type]) => ({ type, box: graph.node(`${place}`) as Size & Point })),
    lines: heaviest.map(([kind, from, to, count]) => ({
      kind,
      count,
      ...(from === to
        ? loop(graph.node(`${from}`) as Size & Point, kind)
        : (graph.edge(`${from}`, `${to}`, kind) as Line)),
    })),
  };
}

/** Through its ends, and near the points between. */
function curve(points: Point[]): string {
  const at = ({ x, y }: Point) => `${x},${y}`;
  const steps = points.slice(1, -1).map((point, place) => {
    const next = points[place + 2] ?? point;
    return `Q${at(point)} ${at(place + 3 < points.length ? { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 } : next)}`;
  });
  return `M${at(points[0] ?? { x: 0, y: 0 })}${steps.join("")}`;
}

function Plot({ width, height, graph }: Size & { graph: Graph }) {
  const { catalog, highlight, filter } = useSession();
  const [{ faint, paper, other, ink }, hidden] = [theme.value, filter.hidden.value];
  const { size, nodes, lines } = useMemo(
    () => arrange(graph, (name) => ![...hidden].some((it) => it.name === name)),
    [graph, hidden],
  );
  const parts = nodes.map(({ type: [name, count, executing, queued], box }): Part => ({
    ...{ ...box, x: box.x - box.width / 2, y: box.y - box.height / 2 },
    say: () => [
      name,
      plural(count, "task"),
      `Each ran ${duration(executing / count)}, and was queued ${duration(queued / count)}`,
    ],
    choose: () => highlight.light({ state: name }),
  }));
  return (
    <Chart
      label="Task graph"
      width={Math.max(width, size.width || 0)}
      height={Math.max(height, size.height || 0)}
      parts={parts}
    >
      <marker
        id="head"
        viewBox="0 0 8 8"
        refX={8}
        refY={4}
        markerWidth={7}
        markerHeight={7}
        orient="auto"
      >
        <path d="M0,0L8,4L0,8z" fill={faint} />
      </marker>
      {lines.map(({ kind, count, x, y, points }, place) => (
        <g key={place}>
          <path
            d={curve(points)}
            fill="none"
            stroke={faint}
            stroke-width={1.2}
            stroke-dasharray={DASHES[kind]}
            marker-end="url(#head)"
          />
          <text
            x={x}
            y={y + 4}
            text-anchor="middle"
            stroke={paper}
            stroke-width={4}
            paint-order="stroke"
          >
            {brief(count)}
          </text>
        </g>
      ))}
      {nodes.map(({ type: [name, count, executing], box: { x, y, width, height } }) => {
        const state = catalog.states.get(name) ?? { fill: other, ink };
        return (
          <g key={name} text-anchor="middle" fill={state.ink}>
            <rect
              x={x - width / 2}
              y={y - height / 2}
              width={width}
              height={height}
              rx={5}
              fill={state.fill}
            />
            <text x={x} y={y - 3} font-weight={600}>
              {clipped(name, width - 10)}
            </text>
            <text x={x} y={y + 12}>
              {brief(count)} × {duration(executing / count)}
            </text>
          </g>
        );
      })}
    </Chart>
  );
}
