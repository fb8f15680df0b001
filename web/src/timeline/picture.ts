/** Stacked charts, painted pixel by pixel: there are too many layers to draw each as a shape. */

let memory = new Int32Array();

/** Each is in the memory of the one before, which is then lost. */
export class Picture {
  readonly bytes;
  private readonly pixels;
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
    if (memory.length < width * height) memory = new Int32Array(width * height);
    this.pixels = memory.subarray(0, width * height).fill(0);
    this.bytes = new Uint8ClampedArray(memory.buffer, 0, 4 * width * height);
  }

  /** Begins a column, which is filled upwards from just above `bottom`. */
  begin(x: number, bottom: number): void {
    this.at = (bottom - 1) * this.width + x;
  }

  /** Adds a layer, blending where layers meet within a pixel. */
  stack(colour: number, height: number): void {
    const red = colour >> 16;
    const green = (colour >> 8) & 255;
    const blue = colour & 255;
    for (let left = height; left > 1e-6;) {
      const part = Math.min(left, 1 - this.covered);
      left -= part;
      if (part === 1) {
        this.put(red, green, blue, 255);
        continue;
      }
      this.red += red * part;
      this.green += green * part;
      this.blue += blue * part;
      this.covered += part;
      if (this.covered > 1 - 1e-6) this.end();
    }
  }

  end(): void {
    const { covered } = this;
    if (covered > 0.01)
      this.put(this.red / covered, this.green / covered, this.blue / covered, 255 * covered);
    this.covered = this.red = this.green = this.blue = 0;
  }

  /** Browsers are little-endian. */
  private put(red: number, green: number, blue: number, alpha: number): void {
    this.pixels[this.at] =
      (red + 0.5) | ((green + 0.5) << 8) | ((blue + 0.5) << 16) | ((alpha + 0.5) << 24);
    this.at -= this.width;
  }

  toCanvas(): HTMLCanvasElement {
    const canvas = document.createElement("canvas");
    [canvas.width, canvas.height] = [this.width, this.height];
    canvas
      .getContext("2d", { willReadFrequently: true })
      ?.putImageData(new ImageData(this.bytes, this.width), 0, 0);
    return canvas;
  }
}
