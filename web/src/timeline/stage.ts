import { computed, effect, signal } from "@preact/signals";
import type { Range } from "../math";
import type { Session } from "../state/session";
import { type Hit, hitAt } from "./hit";
import { Layout } from "./layout";
import { paintArrows, paintBoldArrow, paintSelection } from "./paint-links";
import { paintRows } from "./paint-rows";
import { Scene } from "./scene";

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
  readonly layout = computed(() => new Layout(this.session.catalog, this.height.value));
  readonly hover = computed(() => this.pointer.value && this.hitAt(this.pointer.value));
  private readonly scene = signal<Scene | null>(null);
  private readonly hoveredLink = computed(() =>
    this.hover.value?.kind === "arrow" ? this.hover.value.arrow.link : null,
  );
  private readonly pixelRatio = signal(devicePixelRatio);
  private scroller: HTMLElement | null = null;

  constructor(readonly session: Session) {}

  hitAt({ x, y }: Position): Hit | null {
    return this.scene.value && hitAt(this.scene.value, x, y);
  }

  timeAt(x: number): number {
    const { start, end } = this.session.viewport.range.value;
    return start + ((end - start) * x) / this.width.value;
  }

  xAt(time: number): number {
    const { start, end } = this.session.viewport.range.value;
    return ((time - start) / (end - start)) * this.width.value;
  }

  scrollBy(pixels: number): void {
    this.scroller?.scrollBy(0, pixels);
  }

  /** Starts painting. Returns the function that stops it. */
  mount(scroller: HTMLElement, canvas: HTMLCanvasElement): () => void {
    this.scroller = scroller;
    const measure = () => {
      this.height.value = scroller.clientHeight;
      this.width.value = scroller.clientWidth - canvas.offsetLeft;
      this.pixelRatio.value = devicePixelRatio;
    };
    measure();
    const observer = new ResizeObserver(measure);
    observer.observe(scroller);

    let request = 0;
    const { viewport, filter, tiles, arrows, selection, revealed } = this.session;
    const inputs = [
      ...[this.width, this.layout, this.scroll, this.pixelRatio, this.hoveredLink],
      ...[viewport.range, viewport.target, filter.hidden, filter.arrows],
      ...[tiles.version, arrows.arrows, selection],
    ];
    const stopPainting = effect(() => {
      inputs.forEach((input) => input.value);
      canvas.ariaBusy = "true";
      request ||= requestAnimationFrame(() => {
        request = 0;
        this.paint(canvas);
      });
    });
    const stopRevealing = revealed.subscribe((wish) => wish && this.scrollTo(wish.track));
    return () => {
      stopPainting();
      stopRevealing();
      observer.disconnect();
      cancelAnimationFrame(request);
    };
  }

  private scrollTo(track: number): void {
    const row = this.layout.value.byTrack.get(track);
    if (!row) return;
    const top = row.top - this.scroll.value;
    const spare = this.height.value - row.height;
    if (top < 0 || top > spare) this.scrollBy(top - Math.max(0, spare / 2));
  }

  private paint(canvas: HTMLCanvasElement): void {
    const { viewport, tiles, arrows, selection, problem } = this.session;
    const [width, height, ratio] = [this.width.value, this.height.value, devicePixelRatio];
    const pen = canvas.getContext("2d", { alpha: false });
    if (!pen || width <= 0 || height <= 0) return;
    const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
    if (canvas.width !== across || canvas.height !== down) {
      [canvas.width, canvas.height] = [across, down];
    }
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);

    const [layout, range, scroll] = [this.layout.value, viewport.range.value, this.scroll.value];
    const scene = new Scene(this.session, { layout, range, scroll, width, height });
    this.scene.value = scene;
    paintRows(pen, scene);
    paintArrows(pen, scene, selection.value);
    if (selection.value) paintSelection(pen, scene, selection.value);
    const hovered = this.hoveredLink.value;
    if (hovered) paintBoldArrow(pen, scene, scene.lineOf(hovered));

    const busy = tiles.busy || arrows.busy || range !== viewport.target.value;
    canvas.ariaBusy = String(busy);
    if (!busy && !problem.value) document.body.dataset.ready = "true";
  }
}
