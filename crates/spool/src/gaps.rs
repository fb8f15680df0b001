//! How recorded processes tell the drainer of programs that run out of the recorder's sight.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

/// How many programs are named for each kind of gap.
const MAX_NAMED: usize = 8;
/// How many bytes of a name are kept.
const MAX_NAME: usize = 48;

/// Why a program's work is not in the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// It uses a runtime that we record, and was started without the recorder.
    Unrecorded,
    /// It runs other programs, as a shell does, and was started without the recorder.
    Starter,
    /// It may start threads or load libraries, and was started without the recorder.
    Unfollowed,
    /// It is static, 32-bit or linked against musl, and so cannot load the recorder.
    Foreign,
    /// It is a library that `dlmopen` loaded apart from the recorder.
    Namespace,
    /// Its runtime is linked into it.
    StaticRuntime,
    /// It had something to record, and restricted its own system calls or its clock.
    CutShort,
    /// It restricted itself before it showed any sign of that.
    Restricted,
}

impl Gap {
    const ALL: [Self; 8] = [
        Self::Unrecorded,
        Self::Starter,
        Self::Unfollowed,
        Self::Foreign,
        Self::Namespace,
        Self::StaticRuntime,
        Self::CutShort,
        Self::Restricted,
    ];

    /// Whether the trace must be taken to lack work.
    pub fn is_loss(self) -> bool {
        !matches!(self, Self::Unfollowed | Self::Foreign | Self::Restricted)
    }

    fn sentence(self, names: &str) -> String {
        const ADVICE: &str = "Weftline follows a program that keeps its user, Weftline's part of \
                              LD_PRELOAD and the WEFTLINE_ variables, and can load the recorder.";
        match self {
            Self::Unrecorded => format!(
                "Some programs that use MPI, OpenMP or Weftline's API were started where Weftline \
                 could not follow, and were not recorded: {names}. {ADVICE}"
            ),
            Self::Foreign => format!(
                "Some programs are static, 32-bit or linked against musl, so their time is missing, \
                 and so is that of any such program that they started: {names}. To record them, \
                 link them against glibc's shared library."
            ),
            Self::Namespace => format!(
                "Some libraries were loaded with dlmopen, where Weftline could not follow, so their \
                 threads, MPI calls and OpenMP are missing: {names}. Load them with dlopen."
            ),
            Self::Starter | Self::Unfollowed => format!(
                "Some programs were started where Weftline could not follow, so any threads or \
                 programs that they started are missing: {names}. {ADVICE}"
            ),
            Self::StaticRuntime => format!(
                "Some programs have MPI or OpenMP linked statically, which cannot be recorded: \
                 {names}. Link them to the shared library."
            ),
            Self::CutShort | Self::Restricted => format!(
                "Some processes were recorded only until they restricted their own system calls or \
                 their clock: {names}."
            ),
        }
    }
}

#[repr(C)]
struct Name {
    /// 0 while the slot is free.
    hash: AtomicU64,
    /// Padded with zeros.
    bytes: [AtomicU8; MAX_NAME],
}

#[repr(C)]
struct Names {
    first: [Name; MAX_NAMED],
    has_more: AtomicBool,
}

/// A host's gaps. They lie in shared memory, and all-zero is none.
#[repr(C)]
pub struct Gaps([Names; Gap::ALL.len()]);

impl Gaps {
    /// Notes the program at `path`. It takes no lock, allocates nothing and makes no system call.
    pub fn note(&self, gap: Gap, path: &[u8]) {
        let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or(path);
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        let (hash, names) = (hasher.finish() | 1, &self.0[gap as usize]);
        for slot in &names.first {
            match slot.hash.compare_exchange(0, hash, Relaxed, Relaxed) {
                Ok(_) => {
                    return slot.bytes.iter().zip(name).for_each(|it| it.0.store(*it.1, Relaxed));
                }
                Err(other) if other == hash => return,
                Err(_) => {}
            }
        }
        names.has_more.store(true, Relaxed);
    }

    /// Whether any program is noted with this gap.
    pub fn has(&self, gap: Gap) -> bool {
        self.0[gap as usize].first[0].hash.load(Relaxed) != 0
    }

    /// What to tell the user of each kind that there has been.
    pub fn sentences(&self) -> impl Iterator<Item = (Gap, String)> {
        Gap::ALL.into_iter().zip(&self.0).filter_map(|(gap, names)| {
            let text = |name: &Name| {
                let bytes = name.bytes.iter().map(|it| it.load(Relaxed)).take_while(|&it| it != 0);
                String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned()
            };
            let taken = names.first.iter().filter(|name| name.hash.load(Relaxed) != 0);
            let list = Vec::from_iter(taken.map(text));
            let more = if names.has_more.load(Relaxed) { " and others" } else { "" };
            (!list.is_empty()).then(|| (gap, gap.sentence(&(list.join(", ") + more))))
        })
    }
}
