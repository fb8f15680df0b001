//! The folders whose source files may be shown. Nothing outside them is ever opened.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

const MAX_BYTES: u64 = 16 << 20;

/// The source roots that the user allowed. The default has none.
#[derive(Clone, Debug, Default)]
pub struct SourceRoots(Vec<PathBuf>);

/// A source root is no folder that can be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {} as a source root", .0.display())]
pub struct BadRoot(PathBuf, #[source] io::Error);

/// Why a file is not shown.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Missing {
    #[error("To see the source here, add --source-root FOLDER to the command.")]
    NoRoots,
    #[error("This file is under no source root. Add its folder with --source-root.")]
    Outside,
    #[error("This file is larger than {} MiB.", MAX_BYTES >> 20)]
    Large,
    #[error("This file cannot be read: {0}.")]
    Unreadable(#[from] io::Error),
}

impl SourceRoots {
    /// Allows these folders, and all beneath them.
    pub fn new(folders: &[PathBuf]) -> Result<Self, BadRoot> {
        let resolve = |folder: &PathBuf| {
            let root = fs::read_dir(folder).and_then(|_| folder.canonicalize());
            root.map_err(|error| BadRoot(folder.clone(), error))
        };
        folders.iter().map(resolve).collect::<Result<_, _>>().map(Self)
    }

    /// The file itself, or since sources move, the one under a root with the longest end of its path.
    fn find(&self, name: &str) -> Option<PathBuf> {
        let parts: Vec<Component> = Path::new(name).components().collect();
        let ends = (0..parts.len()).map(|skipped| PathBuf::from_iter(&parts[skipped..]));
        let candidates = ends.flat_map(|end| self.0.iter().map(move |root| root.join(&end)));
        // Links and `..` are resolved first, so neither leads out of a root.
        let mut real = candidates.filter_map(|path| path.canonicalize().ok());
        real.find(|path| self.0.iter().any(|root| path.starts_with(root)) && path.is_file())
    }

    /// Its text, and when it was changed, in nanoseconds since 1970.
    pub(crate) fn read(&self, name: &str) -> Result<(String, u64), Missing> {
        let why = if self.0.is_empty() { Missing::NoRoots } else { Missing::Outside };
        let (file, mut bytes) = (File::open(self.find(name).ok_or(why)?)?, Vec::new());
        let changed = file.metadata()?.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        if file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
            return Err(Missing::Large);
        }
        Ok((String::from_utf8_lossy(&bytes).into_owned(), changed.as_nanos() as u64))
    }
}
