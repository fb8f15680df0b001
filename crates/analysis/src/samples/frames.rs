//! A stack's frames, their names, and whose code they are.

use weftline_model::{Site, StackId};
use weftline_store::{Result, Trace};

use super::is_runtime;

/// No stack is followed further than this.
const MAX_FRAMES: usize = 4096;

/// How the functions of the libraries begin that run a program's tasks, and are linked into it.
const POOLS: [&str; 7] =
    ["rayon::", "rayon_core::", "crossbeam_", "tokio::", "tbb::", "hpx::", "weftline::"];

/// The innermost first.
pub fn frames(trace: &Trace, stack: StackId) -> Result<Vec<&Site>> {
    let (stacks, sites) = (trace.stacks()?, trace.sites()?);
    let chain = std::iter::successors(Some(stack), |it| stacks[it.index()].caller);
    Ok(chain.take(MAX_FRAMES).map(|it| &sites[stacks[it.index()].site.index()]).collect())
}

/// A frame's function, or where that is not known its module.
pub fn name_of(site: &Site) -> &str {
    match (site.function.as_str(), site.module.rsplit('/').next()) {
        ("", Some("") | None) => "(unknown)",
        ("", Some(module)) => module,
        (function, _) => function,
    }
}

/// Whether a frame is the program's own, and not its language's, a parallel runtime's or ours.
pub fn is_own(site: &Site) -> bool {
    let is_others = site.is_system()
        || site.is_standard_library()
        || is_runtime(site)
        || site.is_cuda()
        || site.is_in(&["libweftline", "python", "libpython", "libtbb"])
        || site.module.contains("/mpi4py/")
        || site.file.contains("/include/hpx/")
        || site.function == "_start"
        || POOLS.iter().any(|it| site.function.trim_start_matches('<').starts_with(it));
    !is_others || (site.file.ends_with(".py") && !site.is_standard_library())
}
