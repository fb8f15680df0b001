//! What a task is called.

use std::panic::Location;
use std::ptr;

use crate::{Region, backend};

/// Names a task. A `&'static str` and a `&Region` convert to it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum TaskType<'a> {
    /// The file and line that spawn it, such as `main.rs:12`.
    Line,
    /// This name.
    Name(&'static str),
    /// A region's name and colour, or its place in the program's tree.
    Region(&'a Region),
}

impl From<&'static str> for TaskType<'_> {
    fn from(name: &'static str) -> Self {
        Self::Name(name)
    }
}

impl<'a> From<&'a Region> for TaskType<'a> {
    fn from(region: &'a Region) -> Self {
        Self::Region(region)
    }
}

impl TaskType<'_> {
    /// The number of a region that has this name and lies at `place`, which so is the spawn site
    /// without any debug information.
    #[inline]
    pub(crate) fn number_at(self, place: &'static Location<'static>) -> u32 {
        let site = ptr::from_ref(place).addr();
        let define = |name: &str| backend::region(name, place.file(), place.line());
        match self {
            Self::Line => backend::remembered((site, 0, usize::MAX), || {
                define(&format!("{}:{}", short_name(place.file()), place.line()))
            }),
            Self::Name(name) => {
                backend::remembered((site, name.as_ptr().addr(), name.len()), || define(name))
            }
            Self::Region(region) => region.number_at(place),
        }
    }
}

/// A file's name, with its folder where the name says nothing.
fn short_name(file: &str) -> &str {
    let skipped = usize::from(file.ends_with("/mod.rs"));
    file.rmatch_indices('/').nth(skipped).map_or(file, |(slash, _)| &file[slash + 1..])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_module_is_named_with_its_folder() {
        let files = ["a.rs", "src/net/a.rs", "src/net/mod.rs", "net/mod.rs"];
        assert_eq!(files.map(super::short_name), ["a.rs", "a.rs", "net/mod.rs", "net/mod.rs"]);
    }
}
