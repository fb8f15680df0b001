//! The counters of a whole host.

use std::collections::HashMap;

use procfs::{Current, CurrentSI, KernelStats, Meminfo};

use super::sensors::{self, Sensor};
use super::values::{Total, Values, Window};

/// The bytes that each interface has received and sent.
type Traffic = HashMap<String, [u64; 2]>;

/// Amounts count from when it is made.
pub struct Host {
    ticks: [Total; 5],
    window: Window<5>,
    traffic: Traffic,
    sensors: Vec<Sensor>,
}

impl Host {
    pub fn new() -> Self {
        Self {
            ticks: ticks().unwrap_or_default().map(Total),
            window: Window::open(),
            traffic: traffic(),
            sensors: sensors::find().readable,
        }
    }

    pub fn sample(&mut self, values: &mut Values) {
        if let Some(ticks) = ticks() {
            let added = std::array::from_fn(|index| self.ticks[index].advance(ticks[index]));
            let rates = self.window.rates(added, values).filter(|it| it.iter().sum::<f64>() > 0.0);
            let percent = |part: fn([f64; 5]) -> f64| {
                rates.map(|it| 100.0 * (part(it) / it.iter().sum::<f64>()))
            };
            values.add("host CPU use", "%", percent(|it| it[0] + it[1]));
            values.add("host CPU user", "%", percent(|it| it[0]));
            values.add("host CPU system", "%", percent(|it| it[1]));
            values.add("host CPU I/O wait", "%", percent(|it| it[2]));
            values.add("host CPU steal", "%", percent(|it| it[3]));
        }
        values.add("host memory used", "bytes", memory_used().map(|bytes| bytes as f64));

        let now = traffic();
        for (index, name) in ["host network received", "host network sent"].iter().enumerate() {
            let added = now.iter().filter_map(|(interface, counts)| {
                Some(counts[index].saturating_sub(self.traffic.get(interface)?[index]) as f64)
            });
            values.add(name, "bytes", added.reduce(|sum, added| sum + added));
        }
        self.traffic = now;
        self.sensors.iter_mut().for_each(|sensor| sensor.sample(values));
    }
}

/// How long all processors have been in user code, in the kernel, idle for I/O, taken away, and else idle.
pub fn ticks() -> Option<[u64; 5]> {
    let all = KernelStats::current().ok()?.total;
    let interrupts = all.irq.unwrap_or(0) + all.softirq.unwrap_or(0);
    let [waiting, stolen] = [all.iowait, all.steal].map(Option::unwrap_or_default);
    Some([all.user + all.nice, all.system + interrupts, waiting, stolen, all.idle])
}

pub fn memory_used() -> Option<u64> {
    let memory = Meminfo::current().ok()?;
    memory.mem_total.checked_sub(memory.mem_available?)
}

/// Bridges, bonds and tunnels pass on what a device has counted, so they count only where there is
/// no device, as in a container.
pub fn traffic() -> Traffic {
    let mut interfaces = procfs::net::dev_status().unwrap_or_default();
    let is_device = |name: &String| sensors::class("net").join(name).join("device").exists();
    let any_device = interfaces.keys().any(is_device);
    interfaces.retain(|name, _| if any_device { is_device(name) } else { name != "lo" });
    interfaces.into_iter().map(|(name, seen)| (name, [seen.recv_bytes, seen.sent_bytes])).collect()
}
