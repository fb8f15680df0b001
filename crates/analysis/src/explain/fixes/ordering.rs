//! `ordering`: ranks take turns, because one sends or posts its receive only after its own work.
//!
//! The fix moves the call before that work, and its replay drops the waits for those calls. That gains
//! nothing where the late rank is the slowest anyway, and the cause is then another.

use weftline_model::Reason;

use super::{Diagnosis, capital};
use crate::explain::case::Case;

const MESSAGES: [Reason; 2] = [Reason::LateSender, Reason::LateReceiver];

pub fn diagnose(case: &Case) -> Option<Diagnosis> {
    let [sends, receives] = MESSAGES.map(|reason| case.group.cost_of(&[reason]));
    if sends + receives < 0.3 * case.group.cost {
        return None;
    }
    let (reason, does, advice) = match sends > receives {
        true => {
            (MESSAGES[0], "sends", "If the message does not depend on that work, send it first.")
        }
        false => (MESSAGES[1], "receives", "Post the receive before that work, with MPI_Irecv."),
    };
    let gain = case.gain(case.replay.release(|it| it.kind == reason));
    // Where the others have the same work at the same time, sharing it out is the likelier fix.
    let margin = if case.times.peers < 0.25 * case.times.late { 0.8 } else { 1.2 };
    let message = format!(
        "{} {does} only after it has run {}, so the ranks take turns. {}",
        capital(&case.who),
        case.what,
        case.waiting()
    );
    (gain as f64 > margin * case.spread as f64).then(|| Diagnosis {
        reason,
        gain,
        ..Diagnosis::new(case, "ordering", message, advice)
    })
}
