//! Energy, power and temperature, from the kernel's powercap and hwmon classes.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::values::{Values, Window};

pub struct Sensor {
    /// Such as `package-0 dram` or `k10temp Tctl`.
    pub name: String,
    pub kind: Kind,
    file: PathBuf,
    /// Where a count of energy starts again from 0, if that is known.
    range: Option<i64>,
    last: i64,
    window: Window<1>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Microjoules so far.
    Energy,
    /// Microwatts.
    Power,
    /// Thousandths of a degree.
    Temperature,
}

impl Sensor {
    pub fn sample(&mut self, values: &mut Values) {
        let Ok(now) = number(&self.file) else { return };
        let named = |what| format!("{what} {}", self.name);
        match self.kind {
            Kind::Temperature => values.add(&named("temperature"), "°C", Some(now as f64 / 1e3)),
            Kind::Power => values.add(&named("power"), "W", Some(now as f64 / 1e6)),
            Kind::Energy => {
                let added = now as f64 - std::mem::replace(&mut self.last, now) as f64;
                let wrapped = self.range.map(|range| range as f64 + added);
                let Some(added) = [Some(added), wrapped].into_iter().flatten().find(|&n| n >= 0.0)
                else {
                    return self.window = Window::open();
                };
                let watts = self.window.rates([added / 1e6], values);
                values.add(&named("energy"), "J", Some(added / 1e6));
                values.add(&named("power"), "W", watts.map(|[watts]| watts));
            }
        }
    }
}

#[derive(Default)]
pub struct Found {
    pub readable: Vec<Sensor>,
    /// Those that only another user may read.
    pub forbidden: Vec<(Kind, PathBuf)>,
}

/// A folder of `/sys/class`. Tests, and containers that mount it elsewhere, name another `/sys`.
pub fn class(name: &str) -> PathBuf {
    let root = env::var_os("WEFTLINE_SYSFS").unwrap_or_else(|| "/sys".into());
    Path::new(&root).join("class").join(name)
}

pub fn find() -> Found {
    let mut found = Found::default();
    let (powercap, hwmon) = (class("powercap"), class("hwmon"));
    // The zones of intel-rapl-mmio repeat those of intel-rapl.
    for zone in entries(&powercap).iter().filter(|zone| !zone.contains("-mmio")) {
        found.add_zone(&powercap, zone);
    }
    entries(&hwmon).iter().for_each(|chip| found.add_chip(&hwmon.join(chip)));
    found
}

impl Found {
    /// The zone `intel-rapl:0:1` is a part of `intel-rapl:0`.
    fn add_zone(&mut self, powercap: &Path, zone: &str) {
        let wholes = zone.match_indices(':').map(|(end, _)| &zone[..end]).chain([zone]);
        let names: Vec<_> =
            wholes.filter_map(|zone| text(&powercap.join(zone).join("name")).ok()).collect();
        let (name, zone) = (names.join(" "), powercap.join(zone));
        let range = number(&zone.join("max_energy_range_uj")).ok();
        let _ = self.add(&name, Kind::Energy, zone.join("energy_uj"), range)
            || self.add(&name, Kind::Power, zone.join("power_uw"), None);
    }

    fn add_chip(&mut self, folder: &Path) {
        // Asking a disk for its temperature can keep it from resting.
        let Some(chip) = text(&folder.join("name")).ok().filter(|chip| chip != "drivetemp") else {
            return;
        };
        let files = entries(folder);
        let mut channels: Vec<_> = files.iter().filter_map(|file| file.split('_').next()).collect();
        channels.dedup();
        for channel in channels {
            let kind = match channel.trim_end_matches(|letter: char| letter.is_ascii_digit()) {
                "energy" => Kind::Energy,
                "power" => Kind::Power,
                "temp" => Kind::Temperature,
                _ => continue,
            };
            let file = |ending| folder.join(format!("{channel}_{ending}"));
            let label = text(&file("label")).unwrap_or_else(|_| channel.to_owned());
            // Reading a core's own sensor interrupts that core. Its package has one too.
            if !(label.starts_with("Core ") || label.starts_with("Ecore")) {
                let name = format!("{chip} {label}");
                let _ = self.add(&name, kind, file("input"), None)
                    || self.add(&name, kind, file("average"), None);
            }
        }
    }

    /// False if the file cannot be read. Sensors of one name, as in two sockets, are numbered.
    fn add(&mut self, name: &str, kind: Kind, file: PathBuf, range: Option<i64>) -> bool {
        let last = match number(&file) {
            Ok(last) => last,
            Err(error) => {
                let forbidden = error.kind() == io::ErrorKind::PermissionDenied;
                self.forbidden.extend(forbidden.then_some((kind, file)));
                return false;
            }
        };
        let is_heat = |kind| kind == Kind::Temperature;
        let alike = self.readable.iter().filter(|other| is_heat(other.kind) == is_heat(kind));
        let twins = alike.filter(|other| other.name.split(" #").next() == Some(name)).count();
        let name = if twins == 0 { name.to_owned() } else { format!("{name} #{}", twins + 1) };
        self.readable.push(Sensor { name, kind, file, range, last, window: Window::open() });
        true
    }
}

/// The names in a folder, in order.
fn entries(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.flat_map(|entry| entry.file_name().into_string()).collect();
    names.sort();
    names
}

fn text(file: &Path) -> io::Result<String> {
    Ok(fs::read_to_string(file)?.trim().to_owned())
}

fn number(file: &Path) -> io::Result<i64> {
    text(file)?.parse().map_err(io::Error::other)
}
