import { max } from "d3-array";
import { Fragment } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { MarkedFile } from "../data/replies";
import { coloured } from "../details/SourceText";
import { baseName, percent } from "../format";

/** Marked lines, each shaded by its samples. It opens on the busiest. */
export function MarkedSource({ files, samples }: { files: MarkedFile[]; samples: number }) {
  const box = useRef<HTMLDivElement>(null);
  const most = max(files, (file) => max(file.lines, (line) => line[2])) || 1;
  // Lines are left out between them, so each is coloured by itself.
  const texts = useMemo(
    () => files.map((file) => file.lines.map((line) => coloured([line[1]], file.name)[0])),
    [files],
  );
  useLayoutEffect(() => {
    const busiest = box.current?.querySelector<HTMLElement>("[data-busiest=true]");
    box.current?.scrollTo(0, (busiest?.offsetTop ?? 0) - box.current.clientHeight / 2);
  }, [files]);
  return (
    <div
      class="body marked"
      ref={box}
      role="group"
      aria-label="Marked source"
      tabIndex={0}
      onKeyDown={(event) => event.key.startsWith("Arrow") && event.stopPropagation()}
    >
      {files.map(({ name, missing, lines }, file) => (
        <Fragment key={name}>
          <h3 title={name}>
            {baseName(name)} <small>{missing}</small>
          </h3>
          {lines.map(([number, , count], place) => (
            <code
              key={number}
              class={place > 0 && lines[place - 1]?.[0] !== number - 1 ? "apart" : ""}
              data-line={number}
              data-marked={count !== null}
              data-busiest={count === most}
              style={{ "--heat": `${(45 * (count ?? 0)) / most}%` }}
            >
              <b>{count ? percent(count / samples) : ""}</b>
              {texts[file]?.[place]}
            </code>
          ))}
        </Fragment>
      ))}
    </div>
  );
}
