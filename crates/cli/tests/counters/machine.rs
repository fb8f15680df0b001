//! The host's counters, from a mock of `/sys`, and what is said of those that are missing.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use super::*;

const PACKAGE: &str = "sys/class/powercap/intel-rapl:0/energy_uj";

/// Files under `/sys/class`, as the kernel's documentation of powercap and hwmon has them.
const MACHINE: &[(&str, &str)] = &[
    ("powercap/intel-rapl/enabled", "1"),
    ("powercap/intel-rapl:0/name", "package-0"),
    ("powercap/intel-rapl:0/energy_uj", "900000000"),
    ("powercap/intel-rapl:0/max_energy_range_uj", "1000000000"),
    ("powercap/intel-rapl:0:0/name", "dram"),
    ("powercap/intel-rapl:0:0/energy_uj", "5"),
    ("hwmon/hwmon0/name", "k10temp"),
    ("hwmon/hwmon0/temp1_label", "Tctl"),
    ("hwmon/hwmon0/temp1_input", "61250"),
    ("hwmon/hwmon0/temp2_input", "no number"),
    ("hwmon/hwmon1/name", "k10temp"),
    ("hwmon/hwmon1/temp1_label", "Tctl"),
    ("hwmon/hwmon1/temp1_input", "-4000"),
    ("hwmon/hwmon2/name", "power_meter"),
    ("hwmon/hwmon2/power1_average", "312500000"),
    ("net/lo/device", ""),
];

fn mock(sandbox: &Sandbox) {
    for (name, content) in MACHINE {
        let path = sandbox.path("sys/class").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{content}\n")).unwrap();
    }
}

/// Points a command at the mock, and takes away root's right to read and watch everything.
fn as_user(sandbox: &Sandbox, mut command: Command) -> Command {
    const DAC_OVERRIDE_READ_SEARCH_SYS_ADMIN_PERFMON: [libc::c_ulong; 4] = [1, 2, 21, 38];
    command.env("WEFTLINE_SYSFS", sandbox.path("sys"));
    // SAFETY: `prctl` is safe between fork and exec. It fails for those who have nothing to drop.
    unsafe {
        command.pre_exec(|| {
            for capability in DAC_OVERRIDE_READ_SEARCH_SYS_ADMIN_PERFMON {
                libc::prctl(libc::PR_CAPBSET_DROP, capability);
            }
            Ok(())
        })
    };
    command
}

fn doctor(sandbox: &Sandbox, subject: &str) -> String {
    let report = succeed(as_user(sandbox, sandbox.weftline(&["doctor"])).env("PATH", "")).stdout;
    text(&report).lines().find(|line| line[9..].starts_with(subject)).unwrap().to_owned()
}

#[test]
fn the_hosts_values_count_once_however_many_processes_a_shell_starts() {
    let sandbox = built("work");
    mock(&sandbox);
    // 100 J to the end of the range, and 50 J from its start.
    fs::write(sandbox.path("wrapped"), "50000000\n").unwrap();
    let script = format!("./app & ./app & ./app wrapped {PACKAGE}; wait");
    let command = run(&sandbox, &["--counter-period", "20ms", "bash", "-c", &script]);
    let (summary, _, said) = measure(&sandbox, &mut as_user(&sandbox, command));
    assert!(!said.contains("power") && !said.contains("temperature"), "{said}");

    assert_eq!(summary["processes"], 3);
    assert_eq!(counter(&summary, "energy package-0")["total"], 150.0);
    assert_eq!(counter(&summary, "energy package-0 dram")["total"], 0.0);
    let seconds = summary["duration_ns"].as_f64().unwrap() / 1e9;
    within(&counter(&summary, "power package-0")["max"], 150.0 / (seconds + 2.0)..=150.0 / 0.01);
    for (name, unit, value) in [
        ("temperature k10temp Tctl", "°C", 61.25),
        ("temperature k10temp Tctl #2", "°C", -4.0),
        ("power power_meter power1", "W", 312.5),
    ] {
        let row = counter(&summary, name);
        assert!(row["min"] == value && row["max"] == value && row["unit"] == unit, "{name}: {row}");
    }
    assert!(counter(&summary, "temperature k10temp temp2").is_null());
    // Other programs may use loopback too.
    within(&counter(&summary, "host network sent")["total"], 3.0 * 2.0 * MIB..=f64::MAX);
    assert!(doctor(&sandbox, "power").starts_with("ok"));
}

#[test]
fn what_the_machine_lacks_is_named_in_one_line_and_left_out() {
    let sandbox = built("work");
    let command = run(&sandbox, &["--counters", "./app"]);
    let (summary, _, said) = measure(&sandbox, &mut as_user(&sandbox, command));
    let lines: Vec<_> = said.lines().filter(|line| line.contains("left out")).collect();
    assert!(lines.len() == 1 && lines[0].contains("power, temperature"), "{said}");
    let names = summary["counters"].as_array().unwrap().iter().map(|row| row["name"].to_string());
    assert!(!names.collect::<String>().contains("power"));
    let line = doctor(&sandbox, "temperature");
    assert!(line.starts_with("missing") && line.contains("modprobe"), "{line}");
}

#[test]
fn what_only_root_may_read_is_named_with_the_way_to_get_it() {
    let sandbox = built("work");
    mock(&sandbox);
    fs::set_permissions(sandbox.path(PACKAGE), fs::Permissions::from_mode(0o000)).unwrap();
    let words = ["--counters", "--region-counters", "context-switches", "./app"];
    let (summary, _, said) = measure(&sandbox, &mut as_user(&sandbox, run(&sandbox, &words)));
    assert!(said.contains("power") && counter(&summary, "energy package-0").is_null(), "{said}");
    let line = doctor(&sandbox, "power");
    assert!(line.starts_with("missing") && line.contains(PACKAGE) && line.contains("chmod"));

    let paranoia = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap_or_default();
    if paranoia.trim() != "2" {
        return support::skip("perf_event_paranoid is not 2");
    }
    // Counted in user code alone, they would all be 0.
    assert!(said.contains("left out: context-switches"), "{said}");
    assert!(support::region(&summary, "nap")["perf"]["context-switches"].is_null());
    assert!(doctor(&sandbox, "perf events").contains("kernel.perf_event_paranoid="));
}
