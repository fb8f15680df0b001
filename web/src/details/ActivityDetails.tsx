import type { Activity, Blocked, Kin, Point, Statement, Transfer } from "../data/replies";
import { baseName, bytes, count, duration, exactBytes, moment, plural } from "../format";
import { useSession } from "../state/session";
import { Fact, Jump } from "./parts";
import { SourceText } from "./SourceText";

/** An activity, or the wait or the move of it that was chosen. */
export function ActivityDetails({ activity }: { activity: Activity }) {
  const { wait, transfer, statement } = activity;
  return (
    <>
      {wait && <WaitFacts wait={wait} />}
      {transfer && <TransferFacts transfer={transfer} />}
      {(wait ?? transfer) && <SourceText site={(wait ?? transfer)?.statement.entry.site} />}
      {(wait ?? transfer) && <h3>Activity {activity.name}</h3>}
      <ActivityFacts activity={activity} />
      {!wait && !transfer && <SourceText site={statement.entry.site} />}
    </>
  );
}

function usePlaceName(): (point: Point) => string {
  const { catalog } = useSession();
  return ({ track }) => catalog.processName(catalog.overview.tracks[track]?.process ?? -1);
}

function lineOf({ entry: { site } }: Statement): string | null {
  return site?.file ? `${baseName(site.file)}:${site.line}` : null;
}

function StatementFacts({ statement }: { statement: Statement }) {
  return (
    <>
      <Fact name="Class">{statement.class || null}</Fact>
      <Fact name="Method">{statement.method || null}</Fact>
      <Fact name="Line">{lineOf(statement)}</Fact>
    </>
  );
}

function KinJump({ kin }: { kin: Kin }) {
  const { catalog } = useSession();
  return (
    <Jump to={{ kind: "activity", id: kin.id }}>
      {kin.name} ({catalog.state(kin.region).name})
    </Jump>
  );
}

function ActivityFacts({ activity }: { activity: Activity }) {
  const [{ catalog }, placeName] = [useSession(), usePlaceName()];
  const { statement, created, start, end, parent, finish, chain, moves } = activity;
  const [isTold, line] = [catalog.overview.places?.tellsWaits, lineOf(statement)];
  const when = (point: Point | null) =>
    point ? `${moment(point.time)} on ${placeName(point)}` : "Never";
  const finishName = finish && catalog.state(finish.region).name;
  return (
    <dl>
      <Fact name="Start">{when(start)}</Fact>
      <Fact name="End">{when(end)}</Fact>
      <StatementFacts statement={statement} />
      <Fact name="Created">
        {when(created)}
        {line && `, by ${line}`}
      </Fact>
      <Fact name="Parent">{parent && <KinJump kin={parent} />}</Fact>
      <Fact name="Finish">
        {finish?.owner ? (
          <Jump to={{ kind: "activity", id: finish.owner.id, at: finish.since }}>
            {finishName} of {finish.owner.name}
          </Jump>
        ) : (
          (finishName ?? (isTold ? "None that was recorded" : "Unknown"))
        )}
      </Fact>
      <Fact name="Calls">
        {chain.length > 1 &&
          chain.map(([name, file, line], place) => (
            <div key={place}>
              {name} <code>{`${baseName(file)}:${line}`}</code>
            </div>
          ))}
      </Fact>
      <Fact name={isTold ? "Busy" : "Ran"}>{duration(activity.executing)}</Fact>
      <Fact name="Blocked">{isTold ? duration(activity.blocked) : "Unknown"}</Fact>
      <Fact name="Copied">
        {moves > 0 && `${bytes(activity.bytes)} in ${plural(moves, "move")}`}
      </Fact>
    </dl>
  );
}

function WaitFacts({ wait }: { wait: Blocked }) {
  const { start, end, awaited, more, straggler, margin, statement } = wait;
  const placeName = usePlaceName();
  return (
    <dl>
      <Fact name="From">
        {moment(start.time)} on {placeName(start)}
      </Fact>
      <Fact name="Until">{moment(end)}</Fact>
      <Fact name="Waited">{duration(end - start.time)}</Fact>
      <Fact name="Awaited">
        {awaited !== null &&
          `${more ? "at least " : ""}${count(awaited)} ${awaited === 1 ? "activity" : "activities"}`}
      </Fact>
      <Fact name="Straggler">
        {straggler && (
          <>
            <KinJump kin={straggler} />
            {straggler.end && ` on ${placeName(straggler.end)}`}
            {margin !== null && `, ${duration(margin)} after the one before`}
          </>
        )}
      </Fact>
      <StatementFacts statement={statement} />
    </dl>
  );
}

function TransferFacts({ transfer: { from, to, cargo, statement } }: { transfer: Transfer }) {
  const placeName = usePlaceName();
  return (
    <>
      <dl>
        <Fact name="From">
          {placeName(from)} at {moment(from.time)}
        </Fact>
        <Fact name="To">
          {to ? `${placeName(to)}, ${duration(to.time - from.time)} later` : "It never arrived"}
        </Fact>
        <StatementFacts statement={statement} />
      </dl>
      {cargo.length > 0 && (
        <table aria-label="Copied">
          <thead>
            <tr>
              <th>Variable</th>
              <th>Copied</th>
            </tr>
          </thead>
          <tbody>
            {cargo.map(([name, size]) => (
              <tr key={name}>
                <td>{name}</td>
                <td title={exactBytes(size)}>{bytes(size)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </>
  );
}
