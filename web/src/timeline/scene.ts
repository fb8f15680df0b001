import { greatest, group, max, sum } from "d3-array";
import type { Catalog, State } from "../data/catalog";
import { joinsTasks } from "../data/links";
import type { Arrow, Link, Point } from "../data/replies";
import { columnsOf } from "../data/tiling";
import type { Range } from "../math";
import { insideEnds } from "../state/selection";
import type { Session } from "../state/session";
import { theme } from "../theme";
import { type Layout, MARK_HEIGHT, type Row } from "./layout";
import type { Scale } from "./scale";
import { assemble, deepestLane, type Strip } from "./strip";
import type { Supply } from "./supply";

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
  scale: Scale;
  scroll: number;
  height: number;
}

/** What one frame shows of what has arrived, and where. Both painting and pointing read it. */
export class Scene {
  readonly catalog: Catalog;
  readonly theme = theme.value;
  readonly hidden: ReadonlySet<State>;
  /** In the order of painting: those that scroll, and then those that lie over them. */
  readonly rows: Row[];
  /** By track. */
  readonly strips = new Map<number, Strip>();
  readonly arrows: { arrow: Arrow; line: Line }[] = [];

  /** It takes over the strips of the scene `before` that are still right. */
  constructor(
    readonly session: Session,
    readonly supply: Supply,
    readonly frame: Frame,
    before: Scene | null = null,
  ) {
    const { layout, scroll, height } = frame;
    this.catalog = session.catalog;
    this.hidden = session.filter.hidden.value;
    this.rows = [...layout.between(scroll + layout.stuckHeight, scroll + height), ...layout.stuck];
    for (const { id } of this.rows.filter((row) => row.kind === "track")) {
      const { range, width } = this.scaleOf(id);
      const pieces = columnsOf(range, width).flatMap((column) => session.tiles.pieces(id, column));
      const old = before?.hidden === this.hidden ? before.strips.get(id) : undefined;
      const isSame =
        old?.pieces.length === pieces.length &&
        old.pieces.every(
          (it, at) =>
            it.tile === pieces[at]?.tile &&
            it.start === pieces[at].start &&
            it.end === pieces[at].end,
        );
      this.strips.set(id, isSame ? old : assemble(pieces, this.shown));
    }
    if (session.filter.arrows.value) this.place(session.arrows.arrows.value);
  }

  /** Arrows that would cover one another become one, or a burst would paint a solid bar. */
  private place(arrows: Arrow[]): void {
    const { layout, scale } = this.frame;
    const rowOf = (end: Point | null) => (end ? layout.byTrack.get(end.track) : undefined);
    const cell = (end: Point | null) =>
      end && `${rowOf(end)?.key}/${Math.floor(end.time / (scale.nsPerPixel * BUNDLE_PIXELS))}`;
    const onScreen = new Set<Row | undefined>(this.rows);
    const visible = arrows.filter(({ link }) => {
      const [from, to] = [rowOf(link.from), rowOf(link.to)];
      return (onScreen.has(from) || onScreen.has(to)) && (from !== to || from?.kind === "track");
    });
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

  /** By a track's own clock. */
  scaleOf(track: number): Scale {
    return this.frame.scale.nudged(this.session.rows.nudgeOf(track));
  }

  /** A group's clock is nudged only if it is one process. */
  scaleOfRow(row: Row): Scale {
    const process =
      row.kind === "track"
        ? row.track.process
        : row.kind === "group"
          ? row.name
          : this.catalog.overview.counters[row.id]?.process;
    return this.frame.scale.nudged(
      (typeof process === "number" && this.session.rows.nudges.value.get(process)) || 0,
    );
  }

  top(row: Row): number {
    return row.stuck ? row.top : row.top - this.frame.scroll;
  }

  laneTop(row: Row, lane: number): number {
    return this.top(row) + MARK_HEIGHT + lane * this.frame.layout.laneHeight;
  }

  /** The middle of the deepest state within `slack` of a point. */
  y({ track, time }: Point, slack = this.frame.scale.nsPerPixel): number | null {
    const { byTrack, laneHeight } = this.frame.layout;
    const [row, strip] = [byTrack.get(track), this.strips.get(track)];
    if (row?.kind !== "track") return row ? this.top(row) + row.height / 2 : null;
    return this.laneTop(row, strip ? deepestLane(strip, time, slack) : 0) + laneHeight / 2;
  }

  /** The top of the lane in which a track's span with these times is drawn. */
  spanTop(track: number, { start, end }: Range): number | null {
    const [{ range, nsPerPixel }, { layout }] = [this.scaleOf(track), this.frame];
    const [from, to] = [Math.max(start, range.start), Math.min(end, range.end)];
    const holders = this.strips
      .get(track)
      ?.bars.filter((bar) => bar.start <= from && to <= bar.end);
    const [row, lane] = [layout.byTrack.get(track), max(holders ?? [], (bar) => bar.lane)];
    if (row && lane !== undefined && end - start > nsPerPixel) return this.laneTop(row, lane);
    const middle = this.y({ track, time: start }, 0);
    return middle === null ? null : middle - layout.laneHeight / 2;
  }

  lineOf(link: Link): Line | null {
    return this.lineBetween(link, joinsTasks(link));
  }

  /** `null` where an end's row is hidden. */
  lineBetween({ from, to }: Pick<Link, "from" | "to">, ofTasks: boolean): Line | null {
    const inside = insideEnds({ from, to }, ofTasks);
    const y = (end: Point | null) => end && this.y(end, ofTasks ? 0 : undefined);
    const x = ({ track, time }: Point) => this.scaleOf(track).x(time);
    const [y0, y1] = [y(inside.from), y(inside.to)];
    if ((from && y0 === null) || (to && y1 === null)) return null;
    const start = from && y0 !== null ? { x0: x(from), y0 } : null;
    const end = to && y1 !== null ? { x1: x(to), y1 } : null;
    if (start) return { ...start, ...(end ?? { x1: start.x0 + STUB, y1: start.y0 + STUB }) };
    return end && { x0: end.x1 - STUB, y0: end.y1 - STUB, ...end };
  }
}
