/**
 * As much of a canvas's pen as the timeline uses, drawing an SVG picture. Libraries for this set
 * inline styles, which the page's security policy forbids.
 */

import { FONT, FONT_FAMILY } from "../theme";

const NAMESPACE = "http://www.w3.org/2000/svg";

/** What painting may use. */
export type Pen = Pick<
  CanvasRenderingContext2D,
  | "fillStyle"
  | "strokeStyle"
  | "lineWidth"
  | "globalAlpha"
  | "font"
  | "textAlign"
  | "textBaseline"
  | "imageSmoothingEnabled"
  | "beginPath"
  | "moveTo"
  | "lineTo"
  | "closePath"
  | "fillRect"
  | "strokeRect"
  | "fillText"
  | "translate"
> & {
  fill(): void;
  stroke(): void;
  setLineDash(dashes: number[]): void;
  measureText(text: string): { width: number };
  /** The part of the picture, and then where it goes: each a corner, a width and a height. */
  drawImage(
    picture: HTMLCanvasElement,
    ...boxes: [number, number, number, number, number, number, number, number]
  ): void;
};

function element(name: string, attributes: Record<string, string | number>): SVGElement {
  const made = document.createElementNS(NAMESPACE, name);
  for (const [key, value] of Object.entries(attributes)) {
    made.setAttribute(key, `${typeof value === "number" ? Number(value.toFixed(2)) : value}`);
  }
  return made;
}

/** Not every reader of SVG takes a colour with its opacity in it. */
function paint(kind: "fill" | "stroke", colour: string, alpha: number) {
  const opacity = (alpha * parseInt(colour.slice(7) || "ff", 16)) / 255;
  return { [kind]: colour.slice(0, 7), ...(opacity < 1 && { [`${kind}-opacity`]: opacity }) };
}

export class SvgPen implements Pen {
  fillStyle = "#000000";
  strokeStyle = "#000000";
  lineWidth = 1;
  globalAlpha = 1;
  font = FONT;
  textAlign: CanvasTextAlign = "left";
  textBaseline: CanvasTextBaseline = "middle";
  imageSmoothingEnabled = false;
  readonly svg;
  private group: SVGElement;
  private path = "";
  private dashes: number[] = [];
  private readonly ruler = document.createElement("canvas").getContext("2d");

  constructor(width: number, height: number) {
    this.svg = element("svg", {
      width,
      height,
      "font-family": FONT_FAMILY,
      "font-size": 11,
    }) as SVGSVGElement;
    this.group = this.svg;
    if (this.ruler) this.ruler.font = FONT;
  }

  translate(x: number, y: number): void {
    this.group = this.add("g", { transform: `translate(${x},${y})` });
  }

  beginPath(): void {
    this.path = "";
  }

  moveTo(x: number, y: number): void {
    this.path += `M${x.toFixed(1)},${y.toFixed(1)}`;
  }

  lineTo(x: number, y: number): void {
    this.path += `L${x.toFixed(1)},${y.toFixed(1)}`;
  }

  closePath(): void {
    this.path += "Z";
  }

  setLineDash(dashes: number[]): void {
    this.dashes = dashes;
  }

  fill(): void {
    this.add("path", { d: this.path, ...this.filled });
  }

  stroke(): void {
    this.add("path", { d: this.path, ...this.stroked });
  }

  fillRect(x: number, y: number, width: number, height: number): void {
    this.add("rect", { x, y, width, height, ...this.filled });
  }

  strokeRect(x: number, y: number, width: number, height: number): void {
    this.add("rect", { x, y, width, height, ...this.stroked });
  }

  fillText(text: string, x: number, y: number): void {
    const anchor = this.textAlign === "center" ? "middle" : "start";
    this.add("text", { x, y: y + 4, "text-anchor": anchor, ...this.filled }).textContent = text;
  }

  measureText(text: string): { width: number } {
    return this.ruler?.measureText(text) ?? { width: 0 };
  }

  drawImage(picture: HTMLCanvasElement, ...boxes: number[]): void {
    const [x = 0, y = 0, width = 0, height = 0] = boxes.slice(4);
    const frame = this.add("svg", {
      x,
      y,
      width,
      height,
      viewBox: boxes.slice(0, 4).join(" "),
      preserveAspectRatio: "none",
    });
    const size = { width: picture.width, height: picture.height };
    frame.append(
      element("image", { ...size, href: picture.toDataURL(), "image-rendering": "optimizeSpeed" }),
    );
  }

  private get filled() {
    return paint("fill", this.fillStyle, this.globalAlpha);
  }

  private get stroked() {
    const line = {
      fill: "none",
      "stroke-width": this.lineWidth,
      "stroke-dasharray": this.dashes.join(" ") || "none",
    };
    return { ...line, ...paint("stroke", this.strokeStyle, this.globalAlpha) };
  }

  private add(name: string, attributes: Record<string, string | number>): SVGElement {
    return this.group.appendChild(element(name, attributes));
  }
}
