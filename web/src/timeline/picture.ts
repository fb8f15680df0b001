/** Stacked charts, painted pixel by pixel: there are too many layers to draw each as a shape. */

export class Picture {
  readonly bytes;
  private at = 0;
  /** Of the pixel that is being filled: how much of it, and its channels times that. */
  private covered = 0;
  private red = 0;
  private green = 0;
  private blue = 0;

  constructor(
    readonly width: number,
    readonly height: number,
  ) {
    this.bytes = new Uint8ClampedArray(4 * width * height);
  }

  /** Begins a column, which is filled upwards from just above `bottom`. */
  begin(x: number, bottom: number): void {
    this.at = 4 * ((bottom - 1) * this.width + x);
  }

  /** Adds a layer, blending where layers meet within a pixel. */
  stack(colour: number, height: number): void {
    const [red, green, blue] = [colour >> 16, (colour >> 8) & 255, colour & 255];
    for (let left = height; left > 1e-6;) {
      const part = Math.min(left, 1 - this.covered);
      this.red += red * part;
      this.green += green * part;
      this.blue += blue * part;
      this.covered += part;
      left -= part;
      if (this.covered > 1 - 1e-6) this.end();
    }
  }

  end(): void {
    const { bytes, at, covered } = this;
    if (covered > 0.01) {
      bytes[at] = this.red / covered;
      bytes[at + 1] = this.green / covered;
      bytes[at + 2] = this.blue / covered;
      bytes[at + 3] = 255 * covered;
    }
    this.at -= 4 * this.width;
    this.covered = this.red = this.green = this.blue = 0;
  }

  toCanvas(): HTMLCanvasElement {
    const canvas = document.createElement("canvas");
    [canvas.width, canvas.height] = [this.width, this.height];
    canvas.getContext("2d")?.putImageData(new ImageData(this.bytes, this.width), 0, 0);
    return canvas;
  }
}
