import { greatest, group, max, sum } from "d3-array";
import type { Catalog, State } from "../data/catalog";
import { type Arrow, type Link, MAX_ARROWS, type Point } from "../data/replies";
import { joinsTasks } from "../data/tasks";
import { columnsOf } from "../data/tiling";
import { clamp, type Range } from "../math";
import { insideEnds } from "../state/selection";
import type { Session } from "../state/session";
import type { Layout, Row, TrackRow } from "./layout";
import { assemble, deepestLane, type Strip } from "./strip";

/** The source thins in coarse steps, so most views get far fewer arrows than this allows. */
const PIXELS_PER_ARROW = 1.5;
const BUNDLE_PIXELS = 8;
/** The length of the stub that stands for a link with a missing end. */
const STUB = 12;

export interface Line {
  x0: number;
  y0: number;
  x1: number;
  y1: number;
}

export interface Frame {
  layout: Layout;
  range: Range;
  scroll: number;
  width: number;
  height: number;
}

/** What one frame shows, and where on the canvas. Both painting and pointing read it. */
export class Scene {
  readonly catalog: Catalog;
  readonly hidden: ReadonlySet<State>;
  readonly rows: Row[];
  readonly strips = new Map<TrackRow, Strip>();
  readonly arrows: { arrow: Arrow; line: Line }[] = [];
  readonly nsPerPixel: number;

  /** Draws on what is cached, and asks for the rest. */
  constructor(
    session: Session,
    readonly frame: Frame,
  ) {
    const { layout, range, scroll, width, height } = frame;
    this.catalog = session.catalog;
    this.hidden = session.filter.hidden.value;
    this.nsPerPixel = (range.end - range.start) / width;
    this.rows = layout.between(scroll, scroll + height);
    const tracks = this.rows.filter((row) => row.kind === "track");
    const columns = columnsOf(range, width);
    for (const row of tracks) {
      const pieces = columns.flatMap((column) => session.tiles.pieces(row.id, column));
      this.strips.set(row, assemble(pieces, this.shown));
    }

    // Where the view is heading, not where it passes on the way.
    const target = session.viewport.target.value;
    const ids = tracks.map((row) => row.id);
    session.tiles.want(columnsOf(target, width), ids);
    if (!session.filter.arrows.value) return;
    // The budget is spread over all rows, of which only a part may be on screen.
    const screens = Math.ceil(layout.height / height);
    session.arrows.want(target, Math.min(MAX_ARROWS, (screens * width) / PIXELS_PER_ARROW));
    this.place(session.arrows.arrows.value);
  }

  /** Arrows that would cover one another become one, or a burst would paint a solid bar. */
  private place(arrows: Arrow[]): void {
    const cell = (end: Point | null) =>
      end && `${end.track}/${Math.floor(end.time / (this.nsPerPixel * BUNDLE_PIXELS))}`;
    const visible = arrows.filter(({ link }) =>
      [link.from, link.to].some((end) => end && this.stripOf(end.track)),
    );
    const bundles = group(
      visible,
      ({ link }) => `${link.kind} ${cell(link.from)} ${cell(link.to)}`,
    );
    for (const bundle of bundles.values()) {
      const link = greatest(
        bundle,
        ({ link }) => (link.to?.time ?? 0) - (link.from?.time ?? 0),
      )?.link;
      const line = link && this.lineOf(link);
      // A task that follows its input at once, on one thread, would get only a blot.
      if (line && !(joinsTasks(link) && Math.hypot(line.x1 - line.x0, line.y1 - line.y0) < STUB))
        this.arrows.push({ arrow: { link, count: sum(bundle, (each) => each.count) }, line });
    }
  }

  readonly shown = (region: number): boolean => !this.hidden.has(this.catalog.state(region));

  x(time: number): number {
    return (time - this.frame.range.start) / this.nsPerPixel;
  }

  time(x: number): number {
    return this.frame.range.start + x * this.nsPerPixel;
  }

  /** The left edge and the width of a range, on device pixels and cut just outside the canvas. */
  edges({ start, end }: Range): [number, number] {
    const ratio = devicePixelRatio;
    const snap = (time: number) =>
      Math.round(clamp(this.x(time), -4, this.frame.width + 4) * ratio) / ratio;
    const left = snap(start);
    return [left, snap(end) - left];
  }

  laneTop(row: Row, lane: number): number {
    return this.frame.layout.laneTop(row, lane) - this.frame.scroll;
  }

  /** The middle of the deepest state within `slack` of a point. */
  y({ track, time }: Point, slack = this.nsPerPixel): number | null {
    const { byTrack, laneHeight } = this.frame.layout;
    const [row, strip] = [byTrack.get(track), this.stripOf(track)];
    return row
      ? this.laneTop(row, strip ? deepestLane(strip, time, slack) : 0) + laneHeight / 2
      : null;
  }

  /** The top of the lane in which a track's span with these times is drawn. */
  spanTop(track: number, { start, end }: Range): number | null {
    const { range, layout } = this.frame;
    const [from, to] = [Math.max(start, range.start), Math.min(end, range.end)];
    const holders = this.stripOf(track)?.bars.filter((bar) => bar.start <= from && to <= bar.end);
    const [row, lane] = [layout.byTrack.get(track), max(holders ?? [], (bar) => bar.lane)];
    if (row && lane !== undefined && end - start > this.nsPerPixel) return this.laneTop(row, lane);
    const middle = this.y({ track, time: start }, 0);
    return middle === null ? null : middle - layout.laneHeight / 2;
  }

  lineOf(link: Link): Line | null {
    return this.lineBetween(link, joinsTasks(link));
  }

  lineBetween({ from, to }: Pick<Link, "from" | "to">, ofTasks: boolean): Line | null {
    const inside = insideEnds({ from, to }, ofTasks);
    const y = (end: Point | null) => end && this.y(end, ofTasks ? 0 : undefined);
    const [y0, y1] = [y(inside.from), y(inside.to)];
    const start = from && y0 !== null ? { x0: this.x(from.time), y0 } : null;
    const end = to && y1 !== null ? { x1: this.x(to.time), y1 } : null;
    if (start) return { ...start, ...(end ?? { x1: start.x0 + STUB, y1: start.y0 + STUB }) };
    return end && { x0: end.x1 - STUB, y0: end.y1 - STUB, ...end };
  }

  private stripOf(track: number): Strip | undefined {
    const row = this.frame.layout.byTrack.get(track);
    return row && this.strips.get(row);
  }
}
