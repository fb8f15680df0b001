//! The variables that change every plan, to repeat a run or try a strategy with no recompiling.

use std::env;

use super::Plan;
use crate::search::{Range, Strategy};

/// Says whether `WEFTLINE_KNOBS` fixes any of the plan's knobs, which then start at those values.
pub fn apply(plan: &mut Plan) -> bool {
    let variable = |name| env::var(name).ok().filter(|text| !text.is_empty());
    let mut refuse = |name: &str, text: &str, wanted: &str| {
        plan.flaw = Some(format!("{name} has \"{text}\"; give it {wanted}"))
    };
    if let Some(text) = variable("WEFTLINE_STRATEGY") {
        match Strategy::named(&text) {
            Some(strategy) => plan.strategy = strategy,
            None => refuse("WEFTLINE_STRATEGY", &text, &format!("one of {}", Strategy::names())),
        }
    }
    if let Some(text) = variable("WEFTLINE_SEED") {
        match text.parse() {
            Ok(seed) => plan.seed = seed,
            Err(_) => refuse("WEFTLINE_SEED", &text, "a whole number"),
        }
    }
    if let Some(text) = variable("WEFTLINE_TRIAL_SHARE") {
        match text.parse::<f64>() {
            Ok(percent @ 0.0..) => plan.share = Some((percent / 100.0).min(1e9)),
            _ => refuse("WEFTLINE_TRIAL_SHARE", &text, "a number of percent"),
        }
    }
    let (pairs, mut fixed) = (variable("WEFTLINE_KNOBS").unwrap_or_default(), Vec::new());
    for pair in pairs.split_terminator(',') {
        let Some((name, text)) =
            pair.split_once('=').map(|(name, text)| (name.trim(), text.trim()))
        else {
            refuse("WEFTLINE_KNOBS", pair, "pairs such as block=64,method=radix");
            continue;
        };
        let Some(index) = plan.knobs.iter().position(|knob| knob.name == name) else { continue };
        let value = match plan.knobs[index].range {
            Range::Choice(_) => plan.knobs[index].parse(text),
            _ => text.parse().ok().filter(|value: &f64| value.is_finite()),
        };
        match value {
            Some(value) => fixed.push((index, value)),
            None => refuse("WEFTLINE_KNOBS", pair, "a value that the knob can take"),
        }
    }
    fixed.retain(|_| plan.flaw.is_none());
    fixed.iter().for_each(|&(index, value)| plan.knobs[index].start = value);
    !fixed.is_empty()
}
