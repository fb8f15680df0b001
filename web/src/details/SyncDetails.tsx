import type { Member, Sync } from "../data/replies";
import { bytes, count, duration, exactBytes } from "../format";
import { spanTarget } from "../state/selection";
import { useSession } from "../state/session";
import { Fact, Jump } from "./parts";

/** A collective. `brief` leaves out the list of members. */
export function SyncDetails({ sync, own, brief }: { sync: Sync; own: number; brief: boolean }) {
  const { catalog } = useSession();
  const name = ({ track, arrived }: Member) => (
    <Jump to={spanTarget({ track, time: arrived })}>{catalog.trackName(track)}</Jump>
  );
  const delay = (member: Member) => duration(member.arrived - sync.firstArrival);
  const [last] = sync.members;
  return (
    <>
      <h3>{brief ? catalog.state(sync.region).name : "Collective"}</h3>
      <dl>
        <Fact name="Came last">
          {last && sync.size > 1 && (
            <>
              {name(last)}, {delay(last)} after the first
            </>
          )}
        </Fact>
        <Fact name="Members">{count(sync.size)}</Fact>
        <Fact name="Root">{sync.root !== null && catalog.processName(sync.root)}</Fact>
        <Fact name="Sent by all">{sync.bytes > 0 && exactBytes(sync.bytes)}</Fact>
        <Fact name="Communicator">{sync.communicator}</Fact>
      </dl>
      {!brief && (
        <table aria-label="Members">
          <thead>
            <tr>
              <th>Member</th>
              <th>Arrived</th>
              <th>Sent</th>
              <th>Received</th>
            </tr>
          </thead>
          <tbody>
            {sync.members.map((member, place) => (
              <tr key={place} aria-current={member.track === own}>
                <td>{name(member)}</td>
                <td>{member.arrived === sync.firstArrival ? "first" : `+${delay(member)}`}</td>
                <td>{bytes(member.sent)}</td>
                <td>{bytes(member.received)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {!brief && sync.members.length < sync.size && (
        <p class="more">{count(sync.size - sync.members.length)} earlier members are not listed.</p>
      )}
    </>
  );
}
