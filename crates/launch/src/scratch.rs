//! A hidden, private folder for work in progress. It goes when the work ends, by Ctrl-C too.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use tempfile::TempDir;

/// Every folder so far. Those that are gone do no harm.
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The folder.
pub struct Scratch(TempDir);

impl Scratch {
    /// Makes one inside another folder.
    pub fn new(within: &Path) -> io::Result<Self> {
        Self::named(within, ".weftline-", "")
    }

    /// One whose name has random letters between these.
    pub fn named(within: &Path, prefix: &str, suffix: &str) -> io::Result<Self> {
        #[cfg(unix)]
        {
            static WATCH: std::sync::Once = std::sync::Once::new();
            WATCH.call_once(watch);
        }
        let mut folders = FOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = weftline_store::private_folder(within, prefix, suffix);
        // The error names a folder that the user never chose, so only its kind is kept.
        let folder = folder.map_err(|error| io::Error::from(error.kind()))?;
        folders.push(folder.path().to_owned());
        Ok(Self(folder))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Opens it and its files to those who may read `file`.
    pub fn share_like(&self, file: &Path) {
        for entry in fs::read_dir(self.path()).into_iter().flatten().flatten() {
            set_final_mode(&entry.path(), Some(file));
        }
        #[cfg(unix)]
        if let Ok(like) = file.metadata() {
            use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
            let mode = like.mode() & 0o666 | (like.mode() & 0o444) >> 2 | 0o700;
            let _ = chown(self.path(), None, Some(like.gid()));
            let _ = fs::set_permissions(self.path(), fs::Permissions::from_mode(mode));
        }
    }

    /// Leaves it for good.
    pub fn keep(self) -> PathBuf {
        FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).retain(|it| it != self.path());
        self.0.keep()
    }
}

/// A private folder in `TMPDIR`, for brief work that must leave signals as they are.
#[cfg(target_os = "linux")]
pub fn temporary() -> io::Result<TempDir> {
    weftline_store::private_folder(&std::env::temp_dir(), "weftline-", "")
}

/// Gives a finished file the mode and the group of the one at `target`, which it is about to replace.
/// If there is none, it gets the mode of any new file. Some file systems have neither.
pub fn set_final_mode(file: &Path, target: Option<&Path>) {
    let usual = || {
        let probe =
            file.with_file_name(format!(".weftline-{}.mode", crate::hash::short_hash(file)));
        let metadata = fs::File::create_new(&probe)?.metadata();
        fs::remove_file(probe).and(metadata)
    };
    if let Ok(like) = target.and_then(|it| it.metadata().ok()).map_or_else(usual, Ok) {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, chown};
            let _ = chown(file, Some(like.uid()), None);
            let _ = chown(file, None, Some(like.gid()));
        }
        let _ = fs::set_permissions(file, like.permissions());
    }
}

/// Runs `work`, which no signal will interrupt.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _held = FOLDERS.lock();
    work()
}

#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(unix)]
fn watch() {
    use std::thread;

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;

    let heeded = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal));
    let Ok(mut signals) = Signals::new(heeded) else { return };
    thread::spawn(move || {
        for signal in signals.forever() {
            let folders = FOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
            for folder in folders.iter() {
                // The work goes on meanwhile, and may add a file.
                let _ = (0..3).find(|_| fs::remove_dir_all(folder).is_ok());
            }
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}
