//! The energy that the processor packages have used, from the kernel's powercap class.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs};

use crate::lock;

/// A running sum over all packages.
pub struct Power(Mutex<Vec<Package>>);

struct Package {
    file: PathBuf,
    /// Where its counter wraps.
    range: u64,
    last: u64,
    microjoules: u64,
}

fn number(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

impl Package {
    fn at(zone: PathBuf) -> Option<Self> {
        // The zones of intel-rapl-mmio repeat those of intel-rapl.
        let is_copy = zone.file_name()?.to_string_lossy().contains("-mmio");
        let is_package = fs::read_to_string(zone.join("name")).ok()?.starts_with("package");
        let (file, range) = (zone.join("energy_uj"), number(&zone.join("max_energy_range_uj"))?);
        (is_package && !is_copy).then_some(Self {
            last: number(&file)?,
            file,
            range,
            microjoules: 0,
        })
    }
}

impl Power {
    /// `None` where no package's energy can be read.
    pub fn find() -> Option<Self> {
        let root = env::var_os("WEFTLINE_SYSFS").unwrap_or_else(|| "/sys".into());
        let zones = fs::read_dir(Path::new(&root).join("class/powercap")).ok()?.flatten();
        let packages: Vec<_> = zones.filter_map(|zone| Package::at(zone.path())).collect();
        (!packages.is_empty()).then(|| Self(Mutex::new(packages)))
    }

    pub(super) fn nanojoules(&self) -> f64 {
        let read = |package: &mut Package| {
            let now = number(&package.file).unwrap_or(package.last);
            let wrapped = if now < package.last { package.range } else { 0 };
            package.microjoules += now.saturating_add(wrapped).saturating_sub(package.last);
            package.last = now;
            package.microjoules as f64 * 1e3
        };
        weftline_recorder::unseen(|| lock(&self.0).iter_mut().map(read).sum())
    }
}
