//! How well the hosts' clocks agree.

use serde::Serialize;
use weftline_model::Host;
use weftline_store::{Result, Trace};

use crate::units::time;

/// One host's clock, against the first host's.
#[derive(Clone, Debug, Serialize)]
pub struct ClockRow {
    /// Its name.
    pub host: String,
    /// What lined it up: `measured`, `messages` or `wall`.
    pub source: &'static str,
    /// How far its wall clock was ahead.
    pub offset_ns: i64,
    /// How much faster it ran.
    pub drift_ppm: f64,
    /// The most that a time was moved beyond that, to put an effect after its cause.
    pub repair_ns: u64,
    /// How wrong its times can be, if its drift was steady.
    pub error_ns: Option<u64>,
}

impl ClockRow {
    /// None, if there is only one clock.
    pub fn all(trace: &Trace) -> Result<Vec<Self>> {
        let hosts = trace.hosts()?;
        let row = |host: &Host| {
            let found = host.alignment.clone().unwrap_or_default();
            let source = host
                .alignment
                .as_ref()
                .map_or("wall", |it| if it.measured { "measured" } else { "messages" });
            let (offset_ns, drift_ppm) = (found.offset_ns, found.drift_ppb as f64 / 1e3);
            Self {
                host: host.name.clone(),
                source,
                offset_ns,
                drift_ppm,
                repair_ns: found.repair_ns,
                error_ns: found.error_ns,
            }
        };
        let is_known =
            trace.run().source.is_none() || hosts.iter().any(|it| it.alignment.is_some());
        Ok(hosts.iter().filter(|_| hosts.len() > 1 && is_known).map(row).collect())
    }

    /// One sentence about all.
    pub fn sentence(rows: &[Self]) -> Option<String> {
        let offset = time(rows.iter().map(|row| row.offset_ns.unsigned_abs()).max()?);
        let drift = rows.iter().map(|row| row.drift_ppm.abs()).fold(0.0, f64::max);
        let how = match rows.iter().all(|row| row.source == "measured") {
            true => "were measured",
            false if rows.iter().any(|row| row.source != "wall") => {
                "were lined up by their messages"
            }
            false => {
                return Some(format!(
                    "The clocks of {} hosts were not measured, and agree as well as their wall clocks did.",
                    rows.len()
                ));
            }
        };
        let errors = rows.iter().map(|row| row.error_ns).collect::<Option<Vec<_>>>();
        let bound = match errors.and_then(|errors| errors.into_iter().max()) {
            Some(error) => format!("Times are now right to within {}", time(error)),
            None => "Nothing bounds the error that is left".into(),
        };
        Some(format!(
            "The clocks of {} hosts {how}: up to {offset} apart, with a drift of up to {drift:.1} ppm. {bound}.",
            rows.len()
        ))
    }
}
