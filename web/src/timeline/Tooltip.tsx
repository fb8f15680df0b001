import { useSignal, useSignalEffect } from "@preact/signals";
import { useMemo } from "preact/hooks";
import { functionFill } from "../colours";
import { latest } from "../data/latest";
import type { Span } from "../data/replies";
import { linkTitle, route, waitSentence } from "../details/wording";
import { bytes, count, duration, moment, percent, plural, quantity } from "../format";
import { StateName } from "../panels/StateName";
import type { Target } from "../state/selection";
import { useSession } from "../state/session";
import type { Sampled } from "./functions";
import type { Hit } from "./hit";
import type { Stage } from "./stage";

const MAX_SHARES = 6;
const GAP = 14;
const ROOM = { width: 320, height: 130 };

function isSpanOf(span: Span | null, hit: Hit | null): span is Span {
  if (!span || hit?.kind !== "bar") return false;
  const { lane, start, end } = hit.bar;
  return span.track === hit.track && span.lane === lane && span.start < end && start < span.end;
}

/** Tiles name a state at once. Its length and its wait follow from the source. */
export function Tooltip({ stage }: { stage: Stage }) {
  const { source } = useSession();
  const span = useSignal<Span | null>(null);
  const ask = useMemo(
    () =>
      latest(async (target: Target) => {
        if (target.kind !== "span") return;
        span.value = (await source.span(target.probe, target.lane).catch(() => null)) ?? span.value;
      }),
    [source],
  );
  useSignalEffect(() => {
    const hit = stage.hover.value;
    if (hit?.kind === "bar" && !isSpanOf(span.peek(), hit)) ask(hit.target);
  });

  const [hit, pointer] = [stage.hover.value, stage.pointer.value];
  if (!hit || !pointer) return null;
  const { x, y } = pointer;
  const [width, height] = [stage.width.value, stage.height.value];
  const style = {
    ...(x + ROOM.width < width ? { left: x + GAP } : { right: width - x + GAP }),
    ...(y + ROOM.height < height ? { top: y + GAP } : { bottom: height - y + GAP }),
  };
  return (
    <div class="tooltip" role="tooltip" style={style}>
      <Content hit={hit} span={isSpanOf(span.value, hit) ? span.value : null} />
    </div>
  );
}

function Functions({ stretch: { start, end, weight, functions } }: { stretch: Sampled }) {
  return (
    <>
      {functions.map(([name, own]) => (
        <div key={name} class="line">
          <StateName state={{ name, fill: functionFill(name) }} />
          <span>{percent(own / weight)}</span>
        </div>
      ))}
      <p>
        Sampled, not measured: about {duration(weight)} of processor time in {duration(end - start)}
      </p>
    </>
  );
}

function Content({ hit, span }: { hit: Hit; span: Span | null }) {
  const { catalog } = useSession();
  const line = (region: number, figure: string) => (
    <div key={region} class="line">
      <StateName state={catalog.state(region)} />
      <span>{figure}</span>
    </div>
  );
  switch (hit.kind) {
    case "bar":
      return (
        <>
          {line(hit.bar.region, span ? duration(span.end - span.start) : "")}
          {span?.task && <p>Task #{span.task}</p>}
          {span && span.idle !== null && <p>Idle for {duration(span.idle)} of it</p>}
          {span?.wait && <p>{waitSentence(catalog, span, span.wait)}</p>}
        </>
      );
    case "mix":
      return (
        <>
          {hit.shares
            .slice(0, MAX_SHARES)
            .map(({ region, share, longest }) =>
              line(region, `${percent(share)}, longest ${duration(longest)}`),
            )}
          {hit.shares.length > MAX_SHARES && <p>and {hit.shares.length - MAX_SHARES} more</p>}
          <p>Shorter than a pixel: zoom in to see each</p>
          {hit.stretch && <Functions stretch={hit.stretch} />}
        </>
      );
    case "functions":
      return <Functions stretch={hit.stretch} />;
    case "group":
      return (
        <>
          {hit.layers.slice(0, MAX_SHARES).map((layer) => (
            <div key={layer.name} class="line">
              <StateName state={layer} />
              <span>{percent(layer.share)}</span>
            </div>
          ))}
          <p>Click to unfold</p>
        </>
      );
    case "counter": {
      const { name, unit } = catalog.overview.counters[hit.counter] ?? {};
      return (
        <div class="line">
          <strong class="cut">{name}</strong>
          <span>{[...new Set(hit.values.map((value) => quantity(value, unit)))].join(" to ")}</span>
        </div>
      );
    }
    case "mark":
      return (
        <>
          {line(hit.mark.region, moment(hit.mark.time))}
          {hit.mark.count > 1 && <p>{count(hit.mark.count)} in this pixel</p>}
        </>
      );
    case "arrow": {
      const { link, count } = hit.arrow;
      return (
        <>
          <div class="line">
            <strong class="cut">{linkTitle(catalog, link)}</strong>
            {link.bytes > 0 && <span>{bytes(link.bytes)}</span>}
          </div>
          <p>{route(catalog, link)}</p>
          {count > 1 && <p>The longest of {plural(count, "arrow")} here</p>}
        </>
      );
    }
  }
}
