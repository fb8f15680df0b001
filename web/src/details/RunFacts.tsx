import { rollup } from "d3-array";
import { plural } from "../format";
import { useSession } from "../state/session";
import { Fact } from "./parts";

const MAX_SETTINGS = 24;

/** The batch job, the clocks, and the variables that bear on speed. Nothing where there are none. */
export function RunFacts() {
  const { job, clocks, processes } = useSession().catalog.overview;
  const settings = rollup(
    processes.flatMap((process) => process.settings),
    (all) => all.length,
    ([name, value]) => `${name}=${value}`,
  );
  if (job === null && clocks === null && settings.size === 0) return null;
  return (
    <dl class="run-facts">
      <Fact name="Job">{job}</Fact>
      <Fact name="Clocks">{clocks}</Fact>
      <Fact name="Settings">
        {settings.size > 0 &&
          [...settings].slice(0, MAX_SETTINGS).map(([setting, holders]) => (
            <div key={setting}>
              <code>{setting}</code>
              {holders < processes.length && (
                <small> in {plural(holders, "process", "processes")}</small>
              )}
            </div>
          ))}
        {settings.size > MAX_SETTINGS && <small>and {settings.size - MAX_SETTINGS} more</small>}
      </Fact>
    </dl>
  );
}
