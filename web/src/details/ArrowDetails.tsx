import type { Arrow, Link, Span } from "../data/replies";
import { capital, duration, moment, plural } from "../format";
import { useSession } from "../state/session";
import { Fact, Jump, LinkFacts, SiteText, WaitNote } from "./parts";
import { SourceText } from "./SourceText";
import { endName } from "./wording";

interface Props {
  arrow: Arrow;
  sender: Span | null;
  receiver: Span | null;
}

export function ArrowDetails({ arrow: { link, count }, sender, receiver }: Props) {
  const { catalog } = useSession();
  const { from, to } = link;
  // A call that completes several links may have waited for another one than this.
  const note = (span: Span | null, until: number | null | undefined) =>
    span?.wait &&
    span.wait.until === until && (
      <WaitNote span={span} subject={capital(catalog.trackName(span.track))} />
    );
  return (
    <>
      {note(receiver, from?.time)}
      {note(sender, link.posted)}
      <dl>
        <LinkFacts link={link} />
        <Fact name="Took">{from && to && duration(to.time - from.time)}</Fact>
        <Fact name="Stands for">{count > 1 && `${plural(count, "arrow")} at this zoom`}</Fact>
      </dl>
      <End link={link} end="from" call={sender} />
      <End link={link} end="to" call={receiver} />
    </>
  );
}

function End({ link, end, call }: { link: Link; end: "from" | "to"; call: Span | null }) {
  const { catalog } = useSession();
  const point = link[end];
  const task = end === "from" ? link.fromTask : link.toTask;
  const probe = call && { track: call.track, time: call.start, tolerance: 0 };
  return (
    <>
      <h3>
        {capital(end)} {endName(catalog, link, end)}
      </h3>
      <dl>
        <Fact name="Time">{point && moment(point.time)}</Fact>
        <Fact name="Task">
          {task !== null && <Jump to={{ kind: "task", id: task, at: point?.time }}>#{task}</Jump>}
        </Fact>
        <Fact name="In">
          {probe && (
            <Jump to={{ kind: "span", probe, lane: call.lane }}>
              {catalog.state(call.entry.region).name}
            </Jump>
          )}
        </Fact>
        <Fact name="Call site">{call?.entry.site && <SiteText site={call.entry.site} />}</Fact>
      </dl>
      <SourceText site={call?.entry.site} />
    </>
  );
}
