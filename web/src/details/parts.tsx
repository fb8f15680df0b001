/** What the details of spans, instants and arrows are made of. */

import type { ComponentChildren } from "preact";
import type { Entry, Link, Site, Span } from "../data/replies";
import { baseName, duration, exactBytes } from "../format";
import { spanTarget, type Target } from "../state/selection";
import { useSession } from "../state/session";
import { WAITED_TO } from "./wording";

/** A line of a `dl`. It is left out where there is nothing to say. */
export function Fact({ name, children }: { name: string; children: ComponentChildren }) {
  if (children === null || children === undefined || children === false) return null;
  return (
    <div class="fact">
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

/** Text that selects something else. */
export function Jump({ to, children }: { to: Target; children: ComponentChildren }) {
  const session = useSession();
  return (
    <button class="jump" onClick={() => void session.visit(to)}>
      {children}
    </button>
  );
}

export function SiteText({ site }: { site: Site }) {
  const place = site.file
    ? baseName(site.file) + (site.line > 0 ? `:${site.line}` : "")
    : `${baseName(site.module)}+0x${site.address.toString(16)}`;
  return (
    <span class="site" title={site.file || site.module}>
      {site.function.split(/(?<=::)/).map((part, place) => (
        <span key={place}>{part}</span>
      ))}
      {site.function && " "}
      <code>{place}</code>
    </span>
  );
}

export function EntryFacts({ entry: { site, arguments: values } }: { entry: Entry }) {
  return (
    <>
      <Fact name="Call site">{site && <SiteText site={site} />}</Fact>
      {values.map(([name, value], place) => (
        <Fact key={place} name={name}>
          {value}
        </Fact>
      ))}
    </>
  );
}

export function LinkFacts({ link }: { link: Link }) {
  const own = link.kind === "user";
  const carries = ["message", "put", "get"].includes(link.kind);
  return (
    <>
      <Fact name="Size">{(carries || link.bytes > 0) && exactBytes(link.bytes)}</Fact>
      <Fact name={own ? "Id" : "Tag"}>{link.tag}</Fact>
      <Fact name={link.kind === "message" ? "Communicator" : "Window"}>{link.communicator}</Fact>
      <Fact name="Match">{link.ambiguous && "Ambiguous: threads raced on this channel"}</Fact>
    </>
  );
}

/** Who waited for whom, and for how much of the call. */
export function WaitNote({ span, subject }: { span: Span | null; subject?: string }) {
  const { catalog } = useSession();
  if (!span?.wait) return null;
  const { track, until, cause } = span.wait;
  return (
    <p class="wait">
      {subject ? `${subject} waited` : "Waited"} <strong>{duration(until - span.start)}</strong> for{" "}
      <Jump to={spanTarget({ track, time: until })}>{catalog.trackName(track)}</Jump>{" "}
      {WAITED_TO[cause]}
    </p>
  );
}
