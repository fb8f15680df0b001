//! Finds what modules import from GCC's runtime, and judges whether LLVM's can stand in.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{CStr, CString};

use crate::libomp::MARK;
use crate::linking::elf::Image;
use crate::linking::loader::Provider;

/// It does nothing unless `OMP_CANCELLATION` turns it on.
const CANCELLATION: &str = "cancellation";
/// The beginnings of the names that LLVM's runtime serves otherwise or not at all, and their use.
const DIFFERENT: [(&str, &[&str]); 10] = [
    // Its `GOMP_task` ignores the event, and would complete the task early.
    ("detached tasks", &["omp_fulfill_event"]),
    // Some of these return without running the construct.
    ("target or teams constructs", &["GOMP_target", "GOMP_teams", "GOMP_offload", "omp_target"]),
    ("OpenACC", &["GOACC_", "acc_"]),
    // These abort for all but the last, and the name does not tell which is meant.
    (
        "scans, conditional lastprivate or worksharing task reductions",
        &[
            "GOMP_loop_start",
            "GOMP_loop_ull_start",
            "GOMP_loop_ordered_start",
            "GOMP_loop_ull_ordered_start",
            "GOMP_sections2_start",
        ],
    ),
    // It aborts on an empty or an unsigned one.
    ("doacross loops", &["GOMP_doacross", "GOMP_loop_doacross", "GOMP_loop_ull_doacross"]),
    // It runs no destructors for a discarded task, and aborts on some cancelled loops.
    (CANCELLATION, &["GOMP_cancel"]),
    // It takes a thread for the owner, and not a task.
    ("tests of nested locks", &["omp_test_nest_lock"]),
    // It prints other text to another stream.
    (
        "the display of affinity",
        &["omp_display_", "omp_capture_affinity", "omp_get_affinity_format"],
    ),
    // It takes Fortran's references for values.
    ("Fortran's place queries", &["omp_get_place_num_procs_", "omp_get_place_proc_ids_"]),
    ("pausing the runtime", &["omp_pause_resource"]),
];

/// The addresses of what GCC's runtime exports.
pub type Exports = BTreeMap<CString, usize>;

/// One use of GCC's runtime.
pub struct Use {
    pub name: CString,
    version: Option<CString>,
    pub place: *mut usize,
}

pub fn file_name(path: &CStr) -> &[u8] {
    path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}

/// Python's wheels rename their copies, as in `libgomp-a34b3233.so.1`.
fn is_named_gomp(path: &CStr) -> bool {
    [&b"libgomp.so"[..], b"libgomp-"].iter().any(|start| file_name(path).starts_with(start))
}

pub fn exports(image: &Image, wanted: &CStr) -> bool {
    let mut found = false;
    image.each_export(|name, _| found |= name == wanted);
    found
}

/// Some installations give LLVM's runtime the name of GCC's.
pub fn is_gcc_runtime(image: &Image) -> bool {
    is_named_gomp(image.path()) && exports(image, c"GOMP_barrier") && !exports(image, MARK)
}

pub fn uses(image: &Image, gcc: &Exports) -> Vec<Use> {
    let mut uses = Vec::new();
    image.each_import(|import| {
        if gcc.contains_key(import.name) {
            let (file, version) = image.version_of(import).unzip();
            if file.is_none_or(is_named_gomp) {
                let (name, place) = (import.name.into(), import.place);
                uses.push(Use { name, version: version.map(Into::into), place });
            }
        }
    });
    uses
}

/// What a function is for, if LLVM's does not behave like GCC's.
pub fn differs(name: &CStr) -> Option<&'static str> {
    let begins = |start: &&str| name.to_bytes().starts_with(start.as_bytes());
    let (purpose, _) = DIFFERENT.iter().find(|(_, starts)| starts.iter().any(begins))?;
    let cancels =
        || env::var("OMP_CANCELLATION").is_ok_and(|it| !it.trim().eq_ignore_ascii_case("false"));
    (*purpose != CANCELLATION || cancels()).then_some(purpose)
}

impl Use {
    /// Why LLVM's runtime cannot serve it, whichever release that is.
    pub fn difference(&self) -> Option<String> {
        let (purpose, name) = (differs(&self.name)?, self.name.to_string_lossy());
        Some(format!("uses {purpose} ({name}), which LLVM's runtime does not run alike"))
    }

    /// Why this release cannot.
    pub fn obstacle(&self, llvm: Provider) -> Option<String> {
        let resolves = match &self.version {
            Some(version) => llvm.has_version(&self.name, version),
            None => llvm.function(&self.name).is_some(),
        };
        let lack = || format!("uses {}, which LLVM's runtime lacks", self.name.to_string_lossy());
        self.difference().or_else(|| (!resolves).then(lack))
    }
}
