import type { Member, Sync } from "../data/replies";
import { bytes, count, duration, exactBytes } from "../format";
import { arrivalTarget } from "../state/selection";
import { useSession } from "../state/session";
import { Fact, Jump } from "./parts";

/** A collective. `brief` leaves out the list of members. */
export function SyncDetails({ sync, own, brief }: { sync: Sync; own: number; brief: boolean }) {
  const { catalog } = useSession();
  const name = (member: Member) => (
    <Jump to={arrivalTarget(member)}>{catalog.trackName(member.track)}</Jump>
  );
  const delay = (member: Member) => duration(member.arrived - sync.firstArrival);
  const [last] = sync.members;
  // A team's barrier moves no data, and a join of one thread has nobody to list.
  const ofTasks = sync.scope !== null;
  if (ofTasks && sync.size === 1) return null;
  return (
    <>
      <h3>{brief ? catalog.state(sync.region).name : ofTasks ? "Barrier" : "Collective"}</h3>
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
              {!ofTasks && <th>Sent</th>}
              {!ofTasks && <th>Received</th>}
            </tr>
          </thead>
          <tbody>
            {sync.members.map((member, place) => (
              <tr key={place} aria-current={member.track === own}>
                <td>{name(member)}</td>
                <td>{member.arrived === sync.firstArrival ? "first" : `+${delay(member)}`}</td>
                {!ofTasks && <td>{bytes(member.sent)}</td>}
                {!ofTasks && <td>{bytes(member.received)}</td>}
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
