import type { Entry, Link, Span } from "../data/replies";
import { bytes, capital, count, duration, moment } from "../format";
import type { SpanSelection } from "../state/selection";
import { useSession } from "../state/session";
import { EntryFacts, Fact, Jump, LinkFacts, WaitNote } from "./parts";
import { SourceText } from "./SourceText";
import { SyncDetails } from "./SyncDetails";
import { lengthOf, TaskList } from "./task-lists";
import { TaskDetails } from "./TaskDetails";
import { endName, linkTitle } from "./wording";

export function SpanDetails({ span, task, awaited }: SpanSelection) {
  const { catalog } = useSession();
  const track = catalog.overview.tracks[span.track];
  const isRun = task?.entry.region === span.entry.region;
  return (
    <>
      <WaitNote span={span} />
      <dl>
        <Fact name="On">{catalog.trackName(span.track)}</Fact>
        <Fact name="Duration">
          {duration(span.end - span.start)}
          {!span.finished && ", and still open when the recording stopped"}
        </Fact>
        <Fact name="Idle">
          {span.idle !== null && `${duration(span.idle)}; it worked meanwhile`}
        </Fact>
        <Fact name="Start">{moment(span.start)}</Fact>
        <Fact name="End">{moment(span.end)}</Fact>
        <EntryFacts entry={isRun ? { ...span.entry, site: null } : span.entry} />
        <Fact name="Processors">{(!task && track && catalog.placement(track)) || null}</Fact>
        <Fact name="Awaited">
          {awaited && `${lengthOf(awaited)} ${awaited.count === 1 ? "task" : "tasks"}`}
        </Fact>
      </dl>
      {!isRun && <SourceText site={span.entry.site} />}
      <Links span={span} />
      <CallPath path={span.entry.path} />
      {span.syncs.map((sync, place) => (
        <SyncDetails key={place} sync={sync} own={span.track} brief={span.syncs.length > 1} />
      ))}
      {span.moreSyncs && <p class="more">It holds more collectives than these.</p>}
      {awaited && <TaskList title="Awaited tasks" list={awaited} />}
      {task && (
        <>
          <h3>
            {isRun ? "Task" : `In ${catalog.state(task.entry.region).name}`} #{task.id}
          </h3>
          <TaskDetails task={task} current={isRun ? span.start : undefined} source={isRun} />
        </>
      )}
    </>
  );
}

function CallPath({ path }: Pick<Entry, "path">) {
  if (path.length === 0) return null;
  return (
    <>
      <h3>Call path</h3>
      <ol class="call-path" aria-label="Call path">
        {path.map(([name, place], depth) => (
          <li key={depth} title={name}>
            <span class="cut">{name}</span> <code>{place}</code>
          </li>
        ))}
      </ol>
    </>
  );
}

function Links({ span }: { span: Span }) {
  const { catalog } = useSession();
  const farEnd = (link: Link) => (link.to?.track === span.track ? "from" : "to");
  const peer = (link: Link) => (
    <Jump to={{ kind: "arrow", arrow: { link, count: 1 } }}>
      {endName(catalog, link, farEnd(link))}
    </Jump>
  );
  const [first, ...others] = span.links;
  if (!first) return null;
  if (others.length === 0) {
    return (
      <>
        <h3>{first.kind === "wake" ? "Wake" : linkTitle(catalog, first)}</h3>
        <dl>
          <Fact name={capital(farEnd(first))}>{peer(first)}</Fact>
          <LinkFacts link={first} />
        </dl>
      </>
    );
  }
  const noun = span.links.every((link) => link.kind === "message") ? "messages" : "links";
  return (
    <>
      <h3>
        {span.moreLinks && "More than "}
        {count(span.links.length)} {noun}
      </h3>
      <table aria-label="Links">
        <thead>
          <tr>
            <th>Peer</th>
            <th>Tag</th>
            <th>Size</th>
          </tr>
        </thead>
        <tbody>
          {span.links.map((link, place) => (
            <tr key={place}>
              <td>
                {farEnd(link)} {peer(link)}
              </td>
              <td>{link.tag}</td>
              <td>{bytes(link.bytes)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </>
  );
}
