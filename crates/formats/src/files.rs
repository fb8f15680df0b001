//! Finds the files that make a trace.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// What a folder holds, in order.
pub fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let mut paths =
        fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The stored bytes of those that exist.
pub fn size(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> u64 {
    paths.into_iter().flat_map(fs::metadata).map(|file| file.len()).sum()
}

/// The file named `stem.extension`, or the gzipped one that took its place.
pub fn stored(stem: &Path, extension: &str) -> PathBuf {
    let [plain, packed] = ["", ".gz"].map(|packing| {
        let mut name = stem.as_os_str().to_owned();
        name.extend([".", extension, packing].map(std::ffi::OsStr::new));
        PathBuf::from(name)
    });
    if !plain.exists() && packed.exists() { packed } else { plain }
}

/// A path without its extension, and without a `.gz` after that.
pub fn stem(path: &Path) -> PathBuf {
    let is_packed = path.extension().is_some_and(|it| it == "gz");
    if is_packed { path.with_extension("") } else { path.to_owned() }.with_extension("")
}
