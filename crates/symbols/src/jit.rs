//! Names code that was made at run time, by the `/tmp/perf-PID.map` that its compiler writes for perf.

use std::collections::BTreeMap;
use std::fs;
use std::time::SystemTime;

/// The functions of one process.
#[derive(Default)]
pub struct PerfMap(BTreeMap<u64, (u64, String)>);

impl PerfMap {
    /// It is empty if there is no such file, or that is older than the run.
    pub fn of(pid: u32, since: SystemTime) -> Self {
        let path = format!("/tmp/perf-{pid}.map");
        let is_current = fs::metadata(&path)
            .is_ok_and(|it| it.is_file() && it.modified().is_ok_and(|it| it >= since));
        let bytes = is_current.then(|| fs::read(path).ok()).flatten().unwrap_or_default();
        Self::parse(&String::from_utf8_lossy(&bytes))
    }

    /// Each line has a start, a size and a name. Later code replaces what it overlaps.
    fn parse(text: &str) -> Self {
        let mut functions = BTreeMap::<u64, (u64, String)>::new();
        for line in text.lines() {
            let mut fields = line.splitn(3, ' ');
            let mut number =
                || u64::from_str_radix(fields.next()?.trim_start_matches("0x"), 16).ok();
            let (Some(start), Some(size @ 1..), Some(name)) = (number(), number(), fields.next())
            else {
                continue;
            };
            let end = start.saturating_add(size);
            while let Some((&old, _)) =
                functions.range(..end).next_back().filter(|it| it.1.0 > start)
            {
                functions.remove(&old);
            }
            functions.insert(start, (end, name.to_owned()));
        }
        Self(functions)
    }

    /// The function that holds an address.
    pub fn function(&self, address: u64) -> Option<&str> {
        let (_, (end, name)) = self.0.range(..=address).next_back()?;
        (address < *end).then_some(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_code_replaces_what_it_overlaps() {
        let map = PerfMap::parse(
            "10 20 old one\n0x40 0x10 void A.b(int, int)\nnonsense\n18 8 new\n50 0 empty\n",
        );
        let names = [0x10, 0x18, 0x1f, 0x20, 0x4f, 0x50].map(|address| map.function(address));
        assert_eq!(names, [None, Some("new"), Some("new"), None, Some("void A.b(int, int)"), None]);
    }
}
