/** Turns activities into shapes that can be pointed at. */

import type { Part } from "../charts/Chart";
import type { Activities, Drawn, Hop } from "../data/replies";
import { bytes, duration, moment } from "../format";
import type { Session } from "../state/session";
import type { Scale } from "../timeline/scale";
import { type Layout, strokeOf } from "./layout";

/** A stretch is at least this wide to the pointer. */
const REACH = 6;

export interface Stretch {
  id: string;
  kind: "busy" | "blocked";
  process: number;
  region: number;
  x: number;
  y: number;
  width: number;
}

export interface Line {
  id: string | null;
  ends: [number, number, number, number];
  /** Its width, or 0 for the tie from a parent to its child. */
  stroke: number;
  bytes: number;
}

export interface Marks {
  stretches: Stretch[];
  lines: Line[];
  parts: Part[];
}

interface Frame {
  session: Session;
  layout: Layout;
  scale: Scale;
  left: number;
  /** Whether an activity keeps its row wherever it goes. */
  inRows: boolean;
}

export function marksOf({ drawn, others }: Activities, frame: Frame): Marks {
  const marks: Marks = { stretches: [], lines: [], parts: [] };
  if (!frame.inRows) others.forEach((hop) => addMove(marks, frame, null, hop));
  for (const it of drawn) it.moves.forEach((hop) => addMove(marks, frame, it, hop));
  for (const it of drawn) addStretches(marks, frame, it);
  return marks;
}

function addStretches(marks: Marks, frame: Frame, activity: Drawn): void {
  const { session, layout, scale, left } = frame;
  const [{ id, name, parent, busy }, { catalog }] = [activity, session];
  const add = (kind: Stretch["kind"], process: number, start: number, end: number, of: number) => {
    const x = Math.max(left, left + scale.x(start));
    const width = Math.max(1.5, left + Math.min(scale.width, scale.x(end)) - x);
    const [y, reach] = [layout.y(id, process), Math.max(REACH, width)];
    marks.stretches.push({ id, kind, process, region: of, x, y, width });
    marks.parts.push({
      ...{ x: x + (width - reach) / 2, width: reach },
      ...{ y: y - layout.thickness / 2 - 1, height: layout.thickness + 2 },
      say: () => [
        `${name} ${kind === "busy" ? "of" : "waits in"} ${catalog.state(of).name}`,
        `${duration(end - start)} on ${catalog.processName(process)}, from ${moment(start)}`,
      ],
      choose: () =>
        void session.select({ kind: "activity", id, at: kind === "busy" ? undefined : start }),
    });
  };
  activity.blocked.forEach((wait) => add("blocked", ...wait));
  busy.forEach((run) => add("busy", ...run, activity.region));
  const [first] = busy;
  const wasSent = activity.moves.some(({ from }) => from[1] === activity.start);
  if (first && parent !== null && activity.start >= scale.range.start && !wasSent) {
    const [from, to] = [left + scale.x(activity.start), left + scale.x(first[1])];
    const ends: Line["ends"] = [from, layout.y(parent, first[0]), to, layout.y(id, first[0])];
    if (!frame.inRows) marks.lines.push({ id, ends, stroke: 0, bytes: 0 });
  }
}

function addMove(marks: Marks, frame: Frame, activity: Drawn | null, hop: Hop): void {
  const { session, layout, scale, left, inRows } = frame;
  const [{ from, to }, { catalog }, id] = [hop, session, activity?.id ?? null];
  const sender = !inRows && activity?.start === from[1] ? activity.parent : id;
  const [x1, y1] = [left + scale.x(from[1]), layout.y(sender, from[0])];
  const [x2, y2] = [left + scale.x(to[1]), layout.y(id, to[0])];
  marks.lines.push({ id, ends: [x1, y1, x2, y2], stroke: strokeOf(hop.bytes), bytes: hop.bytes });
  const width = Math.max(REACH, Math.abs(x2 - x1) * (inRows ? 1 : 0.5));
  const height = Math.max(REACH + 2, Math.abs(y2 - y1) / 2);
  marks.parts.push({
    ...{ x: (x1 + x2 - width) / 2, y: (y1 + y2 - height) / 2, width, height },
    say: () => [
      [activity?.name, catalog.state(hop.region).name].filter(Boolean).join(" moves by "),
      `${bytes(hop.bytes)} from ${catalog.processName(from[0])} to ${catalog.processName(to[0])}`,
      ...(to[1] > from[1] ? [`Under way for ${duration(to[1] - from[1])}`] : []),
    ],
    ...(id && { choose: () => void session.select({ kind: "activity", id, at: from[1] }) }),
  });
}
