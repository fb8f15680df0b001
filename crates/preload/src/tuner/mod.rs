//! Tunes an unmodified program's parallel regions, for `weftline run --policy`.
//!
//! The calls that start a region are wrapped. The wrapper sets the thread count and the schedule as
//! the program could have, times the region, and puts both back. So a clause of the program's wins,
//! and outside its regions it sees its own settings.

mod calls;
mod region;
mod runtime;

use std::env;
use std::sync::LazyLock;

use weftline_policy::openmp::{Request, VARIABLE};
use weftline_recorder as recorder;

pub use self::calls::take_in_new_modules;
pub use self::region::{Execution, Start, note_runtime_schedule};
pub use self::runtime::Runtime;

fn request() -> Option<&'static Request> {
    static REQUEST: LazyLock<Option<Request>> = LazyLock::new(|| {
        Request::decode(&env::var(VARIABLE).ok()?).filter(|_| recorder::is_active())
    });
    REQUEST.as_ref()
}
