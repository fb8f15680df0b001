import { max, sum } from "d3-array";
import type { Profile as Reply, RegionTime } from "../data/replies";
import { count, duration } from "../format";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import { theme } from "../theme";
import { Figure } from "./controls";
import { IdleTime } from "./IdleTime";
import { Meter } from "./Meter";
import { rangePhrase } from "./Panel";
import { type Column, SortedTable } from "./SortedTable";
import { StateName } from "./StateName";

/** The profile and the idle times of the chosen range. */
export function Tables() {
  const session = useSession();
  const [range, { hide }] = [session.range.value, session.shown.value];
  const part = useAnswer("profile", range || hide ? { ...range, hide } : null);
  const profile = part?.reply ?? session.profile.value;
  return (
    <>
      <Profile profile={profile} />
      <IdleTime profile={profile} />
    </>
  );
}

/** Calls and time by state. */
function Profile({ profile }: { profile: Reply | null }) {
  const session = useSession();
  const { catalog, filter, highlight, views, rows } = session;
  const { regions = [], elapsed = [], idle = [] } = profile ?? {};
  // Regions also lie on tracks that are no threads, whose work therefore counts too.
  const unused = (track: number) => (catalog.overview.tracks[track]?.thread ? 0 : idle[track]);
  const lived = sum(elapsed, (time, track) => time - (unused(track) ?? 0));
  const whole =
    Math.max(
      lived,
      sum(regions, (row) => row.exclusive),
    ) || 1;
  const share = (row: RegionTime) => row.exclusive / whole;
  const full = max(regions, share);
  const state = ({ name }: RegionTime) =>
    catalog.states.get(name) ?? { name, fill: theme.value.rule };
  const timed = !catalog.overview.statisticsOnly;
  const column = (
    title: string,
    value: (row: RegionTime) => number | null,
    say: (value: number) => string,
  ): Column<RegionTime> => ({
    title,
    key: (row) => value(row) ?? -1,
    cell: (row) => {
      const figure = value(row);
      if (figure === null) return "unknown";
      const light = () =>
        highlight.light({ state: row.name, ...(title === "Longest" && { low: figure }) });
      return <Figure light={timed && light}>{say(figure)}</Figure>;
    },
  });
  const spread = (state: string) => {
    views.histogram.value = {
      ...views.histogram.value,
      measure: "duration",
      state,
      low: undefined,
      high: undefined,
    };
    views.tab.value = "histogram";
  };
  const columns: Column<RegionTime>[] = [
    {
      title: "State",
      key: (row) => row.name.toLowerCase(),
      cell: (row) => (
        <button
          class="figure-link"
          title="Its histogram"
          disabled={!timed}
          onClick={() => spread(row.name)}
        >
          <StateName state={state(row)} />
        </button>
      ),
    },
    column("Calls", (row) => row.calls, count),
    column("Longest", (row) => row.longest, duration),
    column("Inclusive", (row) => row.inclusive, duration),
    column("Exclusive", (row) => row.exclusive, duration),
    {
      title: "Share of all time",
      key: share,
      cell: (row) => <Meter share={share(row)} full={full} fill={state(row).fill} />,
    },
  ];
  const hidden = new Set([...filter.hidden.value].map(({ name }) => name));
  return (
    <section class="panel profile">
      <header>
        <h2>Profile</h2>
        <small>
          {profile
            ? `${rangePhrase(session)}, ${rows.hidden.value.size > 0 ? "the threads shown" : "all threads"}`
            : "not loaded yet"}
        </small>
      </header>
      <SortedTable
        label="Profile"
        rows={regions.filter(({ name }) => !hidden.has(name))}
        columns={columns}
        sortedBy={4}
      />
    </section>
  );
}
