//! Policies that are ready to use. `weftline_policy.h` says what each does.

mod grain;
mod throttle;

pub use self::grain::Grain;
pub use self::throttle::Throttle;
use crate::search::{Knob, Range};
use crate::tuning::{Goal, Plan, Session};

const COALESCING_WINDOW_NS: u64 = 4_000_000;
/// The shortest hold that is tried, as a part of the longest.
const SHORTEST_HOLD: f64 = 1e-3;

fn integer(name: &str, start: u64, min: u64, max: u64) -> Knob {
    Knob {
        name: name.into(),
        range: Range::Integer(min as f64, max as f64, 1.0),
        start: start as f64,
    }
}

/// Loops whose lengths round up to one power of two share a session.
pub fn chunking(plan: Plan, items: u64, start: u64) -> &'static Session {
    let most = items.clamp(1, 1 << 53).next_power_of_two();
    let size = format!("up to {most} items");
    let context = if plan.context.is_empty() { size } else { format!("{}, {size}", plan.context) };
    Plan { context, knobs: vec![integer("chunk", start.clamp(1, most), 1, most)], ..plan }.open()
}

/// It starts by sending each message alone.
pub fn coalescing(plan: Plan, most: u64, longest_hold_ns: u64) -> &'static Session {
    let longest = longest_hold_ns as f64 / 1e3;
    let range = Range::Real(longest * SHORTEST_HOLD, longest);
    let hold = Knob { name: "hold_us".into(), range, start: longest };
    let window_ns = if plan.window_ns == 0 {
        COALESCING_WINDOW_NS.max(longest_hold_ns.saturating_mul(4))
    } else {
        plan.window_ns
    };
    Plan { knobs: vec![integer("messages", 1, 1, most), hold], goal: Goal::Most, window_ns, ..plan }
        .open()
}

/// Whether a buffer should go, by a session of [`coalescing`].
#[inline]
pub fn is_due(session: &Session, held: u64, since: u64) -> bool {
    let is_old = || crate::now().saturating_sub(since) as f64 >= session.value(1) * 1e3;
    held > 0 && (held as f64 >= session.value(0) || is_old())
}
