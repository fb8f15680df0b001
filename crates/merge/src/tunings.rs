//! Turns a process's records of its tuning sessions into rows.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use weftline_model::{Knob, Net, ProcessId, Tuning};
use weftline_spool::read::text;
use weftline_spool::record;

use weftline_store::{Definitions, Tag};

/// The latest state of each, by its number.
#[derive(Default)]
pub struct Tunings(BTreeMap<u32, Session>);

struct Session {
    row: Tuning,
    label: u32,
    /// The counters of its objective and then of its knobs.
    keys: Vec<u32>,
}

fn finite(bits: u64) -> Option<f64> {
    Some(f64::from_bits(bits)).filter(|value| value.is_finite())
}

impl Tunings {
    pub fn add(&mut self, tuning: &record::Tuning) {
        let row = Tuning {
            name: text(tuning.name),
            context: text(tuning.context),
            strategy: text(tuning.strategy),
            goal: text(tuning.goal),
            set_point: finite(tuning.set_point),
            settled: tuning.settled,
            remembered: tuning.remembered,
            searches: tuning.searches,
            evaluations: tuning.evaluations,
            baseline: finite(tuning.baseline),
            achieved: finite(tuning.achieved),
            net: finite(tuning.net).zip(finite(tuning.uncertainty)).zip(finite(tuning.spent)).map(
                |((gained, uncertainty), spent)| Net {
                    gained,
                    uncertainty,
                    spent,
                    is_timed: tuning.is_timed,
                },
            ),
            ..Tuning::default()
        };
        self.0.insert(tuning.number, Session { row, label: tuning.label, keys: vec![tuning.key] });
    }

    pub fn add_knob(&mut self, knob: &record::Knob) {
        let Some(session) = self.0.get_mut(&knob.tuning) else { return };
        let [start, chosen] = [knob.start, knob.chosen].map(|bits| finite(bits).unwrap_or(0.0));
        let choices = text(knob.choices).split_terminator('\0').map(Into::into).collect();
        session.row.knobs.push(Knob { name: text(knob.name), start, chosen, choices });
        session.keys.push(knob.key);
    }

    /// A session that a region names gets that region's name, and so do its counters in `keys`.
    pub fn rows(
        self,
        process: ProcessId,
        tags: &[Tag],
        keys: &mut FxHashMap<u32, (String, String)>,
        definitions: &Definitions,
    ) -> Vec<Tuning> {
        let finish = |Session { mut row, label, keys: counters }| {
            if let Some(tag) = tags.get(label as usize).filter(|_| label != 0) {
                row.name.clone_from(&definitions.regions()[tag.region.index()].name);
            }
            let names = row.knobs.iter().map(|knob| knob.name.as_str());
            for (key, name) in counters.iter().zip([Tuning::OBJECTIVE].into_iter().chain(names)) {
                keys.entry(*key).and_modify(|known| known.0 = row.counter(name));
            }
            let unit = keys.get(&counters[0]).map(|known| known.1.clone()).unwrap_or_default();
            Tuning { process, unit, ..row }
        };
        self.0.into_values().map(finish).collect()
    }
}
