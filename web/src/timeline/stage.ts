import { computed, effect, signal } from "@preact/signals";
import type { Range } from "../math";
import type { Session } from "../state/session";
import { theme } from "../theme";
import { cellPicture } from "./cell-picture";
import { type Hit, hitAt } from "./hit";
import { Layout } from "./layout";
import { outlineOf } from "./outline";
import { paintCauses } from "./paint-causes";
import { paintBoldArrow, paintLinks } from "./paint-links";
import { paintRows } from "./paint-rows";
import { Scale } from "./scale";
import { Scene } from "./scene";
import { Supply } from "./supply";

const PATIENCE_MS = 120;

export interface Position {
  x: number;
  y: number;
}

/** The timeline's own state, and the loop that repaints its canvas when anything changes. */
export class Stage {
  readonly width = signal(0);
  readonly height = signal(0);
  readonly scroll = signal(0);
  /** The pointer, while it rests on the canvas. */
  readonly pointer = signal<Position | null>(null);
  /** The range that is being dragged out. */
  readonly brush = signal<Range | null>(null);
  readonly outline = computed(() => outlineOf(this.session));
  readonly layout = computed(() => new Layout(this.outline.value, this.height.value));
  readonly scale = computed(
    () => new Scale(this.session.viewport.range.value, this.width.value, this.pixelRatio.value),
  );
  readonly hover = computed(() => this.pointer.value && this.hitAt(this.pointer.value));
  /** The last that was painted. */
  readonly scene = signal<Scene | null>(null);
  /** Whether the picture is still to change. */
  readonly busy = signal(true);
  readonly supply: Supply;
  private readonly hoveredLink = computed(() =>
    this.hover.value?.kind === "arrow" ? this.hover.value.arrow.link : null,
  );
  private readonly pixelRatio = signal(1);
  private scroller: HTMLElement | null = null;
  /** The range in which the rows were last scrolled. */
  private scrolledIn: Range | null = null;

  constructor(readonly session: Session) {
    this.supply = new Supply(session);
    session.attempt.subscribe(() => this.supply.retry());
  }

  hitAt({ x, y }: Position): Hit | null {
    return this.scene.value && hitAt(this.scene.value, x, y);
  }

  scrollBy(pixels: number): void {
    this.scroller?.scrollBy(0, pixels);
  }

  /** Starts painting, in whichever window the canvas is. Returns the function that stops it. */
  mount(scroller: HTMLElement, canvas: HTMLCanvasElement): () => void {
    const home = canvas.ownerDocument.defaultView ?? window;
    this.scroller = scroller;
    const measure = () => {
      this.height.value = scroller.clientHeight;
      this.width.value = scroller.clientWidth - canvas.offsetLeft;
      this.pixelRatio.value = home.devicePixelRatio;
    };
    measure();
    scroller.scrollTop = this.scroll.value;
    const observer = new home.ResizeObserver(measure);
    observer.observe(scroller);
    scroller.onscroll = () => {
      this.scrolledIn = viewport.target.value;
      this.scroll.value = Math.round(scroller.scrollTop);
    };

    let [request, patience] = [0, 0];
    const { viewport, filter, rows, highlight, tiles, arrows, selection, revealed } = this.session;
    const { diagnosis } = this.session;
    // Asking does not wait for a frame.
    const stopAsking = effect(() => {
      void tiles.version.value;
      const [layout, height, scroll] = [this.layout.value, this.height.value, this.scroll.value];
      if (this.width.value <= 0 || height <= 0) return;
      // Whoever scrolls will go on, so the rows that come next are asked for too, a screen at a time.
      const [first, ahead] = [
        Math.floor(scroll / height),
        this.scrolledIn === viewport.target.value,
      ];
      const [top, bottom] = ahead
        ? [(first - 1) * height, (first + 3) * height]
        : [scroll, scroll + height];
      this.supply.want(
        [...layout.stuck, ...layout.between(top, bottom)],
        this.width.value,
        Math.ceil(layout.height / height),
      );
    });
    const inputs = [
      ...[
        this.scale,
        this.layout,
        this.scroll,
        this.hoveredLink,
        theme,
        selection,
        highlight.search,
        diagnosis.path,
        diagnosis.chosen,
      ],
      ...[
        viewport.target,
        filter.hidden,
        filter.arrows,
        filter.bands,
        filter.functions,
        filter.messages,
        rows.nudges,
      ],
    ];
    const repaint = () => {
      canvas.ariaBusy = "true";
      this.busy.value = true;
      home.clearTimeout(patience);
      patience = 0;
      request ||= home.requestAnimationFrame(() => {
        request = 0;
        this.paint(canvas);
      });
    };
    const stopPainting = effect(() => {
      inputs.forEach((input) => input.value);
      repaint();
    });
    const stopPreparing = tiles.version.subscribe(() => this.prepare());
    // Replies come close together, so one waits a little for the rest.
    const stopReceiving = effect(() => {
      [tiles.version, arrows.arrows, this.supply.version].forEach((input) => input.value);
      if (!this.supply.busy) repaint();
      else patience ||= home.setTimeout(repaint, PATIENCE_MS);
    });
    const stopRevealing = revealed.subscribe((wish) => wish && this.scrollTo(wish.track));
    return () => {
      [stopAsking, stopPainting, stopPreparing, stopReceiving, stopRevealing].forEach((stop) =>
        stop(),
      );
      observer.disconnect();
      home.cancelAnimationFrame(request);
      home.clearTimeout(patience);
    };
  }

  private scrollTo(track: number): void {
    const { byTrack, stuckHeight } = this.layout.value;
    const row = byTrack.get(track);
    if (!row || row.stuck) return;
    const top = row.top - this.scroll.value - stuckHeight;
    const spare = this.height.value - stuckHeight - row.height;
    if (top < 0 || top > spare) this.scrollBy(top - Math.max(0, spare / 2));
  }

  private sceneNow(): Scene {
    const [layout, scale, scroll, height] = [
      this.layout.value,
      this.scale.value,
      this.scroll.value,
      this.height.value,
    ];
    return new Scene(
      this.session,
      this.supply,
      { layout, scale, scroll, height },
      this.scene.value,
    );
  }

  /** Makes pictures of tiles as they come, while the server works on the next. */
  private prepare(): void {
    if (this.width.value <= 0 || !this.scene.value) return;
    const scene = this.sceneNow();
    scene.strips.forEach(({ pieces }) => pieces.forEach((piece) => cellPicture(scene, piece)));
  }

  private paint(canvas: HTMLCanvasElement): void {
    const [scale, height] = [this.scale.value, this.height.value];
    const pen = canvas.getContext("2d", { alpha: false });
    if (!pen || scale.width <= 0 || height <= 0) return;
    const [across, down] = [
      Math.round(scale.width * scale.ratio),
      Math.round(height * scale.ratio),
    ];
    if (canvas.width !== across || canvas.height !== down) {
      [canvas.width, canvas.height] = [across, down];
    }
    pen.setTransform(scale.ratio, 0, 0, scale.ratio, 0, 0);

    const scene = this.sceneNow();
    this.scene.value = scene;
    paintRows(pen, scene);
    paintLinks(pen, scene);
    paintCauses(pen, scene);
    const hovered = this.hoveredLink.value;
    if (hovered) paintBoldArrow(pen, scene, scene.lineOf(hovered));

    const busy = this.supply.busy || scale.range !== this.session.viewport.target.value;
    canvas.ariaBusy = String(busy);
    this.busy.value = busy;
  }
}
