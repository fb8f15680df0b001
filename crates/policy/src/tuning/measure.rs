//! Takes a trial's objective from a clock, from the live statistics, or from powercap.

use std::ffi::CString;

use weftline_recorder::c_api::{self as recorder, Times, Values};

use super::Power;
use crate::now;

/// What a trial's objective is.
#[derive(Default)]
pub enum Measure {
    /// Its time.
    #[default]
    Time,
    /// The mean time of the states or tasks of this name during it.
    Region(CString),
    /// The mean of this counter's values during it.
    Counter(CString),
    /// The processor packages' mean power during it, in watts.
    Power(Power),
}

/// Running sums, at a trial's start or end.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Mark {
    count: u64,
    total: f64,
}

impl Measure {
    pub(super) fn check(&self) -> Result<(), String> {
        match self {
            Self::Region(_) | Self::Counter(_) if !weftline_recorder::is_active() => {
                Err("it measures a region or a counter, and only `weftline run` keeps those; \
                     `weftline run --profile` is enough"
                    .into())
            }
            _ => Ok(()),
        }
    }

    pub(super) fn mark(&self) -> Mark {
        match self {
            Self::Time => Mark { count: now(), total: 0.0 },
            Self::Region(name) => {
                let mut times = Times::default();
                // SAFETY: the string and the room for the answer outlive the call.
                unsafe { recorder::weftline_read_times(name.as_ptr(), &raw mut times) };
                Mark { count: times.calls, total: times.inclusive_ns as f64 }
            }
            Self::Counter(name) => {
                let mut values = Values::default();
                // SAFETY: as above.
                unsafe { recorder::weftline_read_values(name.as_ptr(), &raw mut values) };
                Mark { count: values.samples, total: values.total }
            }
            Self::Power(power) => Mark { count: now(), total: power.nanojoules() },
        }
    }

    /// The objective since a mark, or `None` if nothing has been measured. A time is divided by the
    /// `work` that was done, or is turned into a rate a second. With it come the nanoseconds that it
    /// rests on, if less of them is better.
    pub(super) fn since(
        &self,
        before: Mark,
        work: f64,
        as_rate: bool,
    ) -> Option<(f64, Option<f64>)> {
        let after = self.mark();
        let count = after.count.checked_sub(before.count).filter(|&count| count > 0)? as f64;
        let total = after.total - before.total;
        Some(match self {
            Self::Time if as_rate => (work * 1e9 / count, Some(count)),
            Self::Time => (count / work, Some(count)),
            Self::Region(_) if !as_rate => (total / count, Some(total)),
            _ => (total / count, None),
        })
    }

    /// The name of the region or the counter.
    pub(super) fn subject(&self) -> Option<&CString> {
        match self {
            Self::Region(name) | Self::Counter(name) => Some(name),
            _ => None,
        }
    }

    pub(super) fn unit(&self, as_rate: bool) -> &'static str {
        match self {
            Self::Time if as_rate => "/s",
            Self::Time | Self::Region(_) => "ns",
            Self::Counter(_) => "",
            Self::Power(_) => "W",
        }
    }
}
