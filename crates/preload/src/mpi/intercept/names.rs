//! Tells which function an exported name stands for.

use rustc_hash::FxHashMap;

use super::{Form, Function};
use crate::mpi::table::FUNCTIONS;

/// The conventions that a symbol follows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binding {
    /// C, with `int` counts.
    C,
    /// C, with `MPI_Count` counts.
    Large,
    /// Any of Fortran's.
    Fortran,
}

/// What a name says.
#[derive(Clone, Copy)]
pub struct Meaning {
    pub function: &'static Function,
    pub binding: Binding,
    /// Whether it is the name that programs use in C, and not the profiling interface's.
    pub is_public: bool,
}

/// The functions, by their names in lower case and without `MPI_`.
pub struct Names(FxHashMap<String, &'static Function>);

impl Names {
    pub fn new() -> Self {
        let stem = |function: &Function| function.name["MPI_".len()..].to_ascii_lowercase();
        Self(FUNCTIONS.iter().map(|&function| (stem(function), function)).collect())
    }

    pub fn meaning(&self, name: &[u8]) -> Option<Meaning> {
        let unshifted = name.strip_prefix(b"P").or(name.strip_prefix(b"p")).unwrap_or(name);
        let (prefix, rest) = unshifted.split_at_checked("MPI".len())?;
        prefix.eq_ignore_ascii_case(b"MPI").then_some(())?;
        let (prefix, stem) = str::from_utf8(rest).ok()?.split_once('_')?;
        let lower = stem.to_ascii_lowercase();
        // What compilers add, and then what MPI's bindings do.
        let endings: [&[&str]; 4] =
            [&["__", "_"], &["_large"], &["_f", "_fts", "_f08", "_f08ts"], &["_c", "_cptr"]];
        let plain = endings.iter().fold(lower.as_str(), |name, endings| {
            endings.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
        });
        let function = *self.0.get(plain)?;
        // Libraries had the persistent collectives as extensions before MPI 4 did.
        let is_extension =
            prefix.eq_ignore_ascii_case("X") && matches!(function.form, Form::Hinted);
        (prefix.is_empty() || is_extension).then_some(())?;
        let binding = match stem.strip_prefix(&function.name["MPI_".len()..]) {
            Some("") if unshifted.starts_with(b"MPI") => Binding::C,
            Some("_c") if unshifted.starts_with(b"MPI") => Binding::Large,
            _ => Binding::Fortran,
        };
        let is_public = binding != Binding::Fortran && name.starts_with(b"MPI");
        Some(Meaning { function, binding, is_public })
    }
}
