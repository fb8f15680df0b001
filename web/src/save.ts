/** Hands a picture to the user as a file. */

export type PictureKind = "png" | "svg";

/** A PNG has this many pixels for each on screen. */
export const PNG_SCALE = 2;

function blobOf(svg: SVGSVGElement): Blob {
  const copy = svg.cloneNode(true) as SVGSVGElement;
  copy.querySelectorAll(".cursor").forEach((cursor) => cursor.remove());
  // A name may hold characters that XML forbids.
  const text = new XMLSerializer().serializeToString(copy).replace(/[^\t\n\r -\ufffd]/g, "\ufffd");
  return new Blob([text], { type: "image/svg+xml" });
}

async function painted(svg: SVGSVGElement): Promise<HTMLCanvasElement> {
  const [image, canvas] = [new Image(), document.createElement("canvas")];
  image.src = URL.createObjectURL(blobOf(svg));
  await image.decode();
  [canvas.width, canvas.height] = [image.width * PNG_SCALE, image.height * PNG_SCALE];
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas;
}

async function pngOf(canvas: HTMLCanvasElement): Promise<Blob> {
  const blob = await new Promise<Blob | null>((done) => canvas.toBlob(done));
  if (!blob) throw new Error("the browser made no picture");
  return blob;
}

export async function save(
  picture: SVGSVGElement | HTMLCanvasElement,
  name: string,
  kind: PictureKind,
  page: Document,
): Promise<void> {
  const blob =
    "toBlob" in picture
      ? await pngOf(picture)
      : kind === "svg"
        ? blobOf(picture)
        : await pngOf(await painted(picture));
  const link = Object.assign(page.createElement("a"), {
    href: URL.createObjectURL(blob),
    download: `${name}.${kind}`,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
