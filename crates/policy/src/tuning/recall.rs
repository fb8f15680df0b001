//! Turns a session's rows in the history into what its controller remembers, and back.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::LazyLock;

use super::Plan;
use super::history::{self, Row};
use crate::report;
use crate::search::Memory;

/// How many processors the process may use, and of which model.
static MACHINE: LazyLock<String> = LazyLock::new(|| {
    let lines = File::open("/proc/cpuinfo")
        .into_iter()
        .flat_map(|it| BufReader::new(it).lines().map_while(Result::ok));
    let model = lines
        .take_while(|line| !line.is_empty())
        .find(|it| it.starts_with("model name") || it.starts_with("CPU part"));
    let model = model
        .as_deref()
        .and_then(|it| it.split_once(':'))
        .map_or(std::env::consts::ARCH, |it| it.1.trim());
    format!("{} of {model}", std::thread::available_parallelism().map_or(1, usize::from))
});

pub fn knobs(plan: &Plan, values: &[f64]) -> Vec<(String, String)> {
    plan.knobs
        .iter()
        .zip(values)
        .map(|(knob, &value)| (knob.name.clone(), knob.text(value)))
        .collect()
}

pub fn row(plan: &Plan, memory: &Memory) -> Row {
    let texts = |values: &[f64]| knobs(plan, values).into_iter().map(|it| it.1).collect();
    Row {
        name: plan.name.clone(),
        context: plan.context.clone(),
        settled: memory.settled,
        objective: memory.objective,
        baseline: memory.baseline,
        knobs: knobs(plan, &memory.values),
        machine: MACHINE.clone(),
        seed: (!memory.settled).then_some(memory.seed),
        balance: memory.balance,
        trials: memory
            .trials
            .iter()
            .map(|(values, objective)| (*objective, texts(values)))
            .collect(),
    }
}

/// `None` if the row has a value that a knob can no longer take.
pub fn memory(plan: &Plan, row: &Row) -> Option<Memory> {
    let parse = |texts: &mut dyn Iterator<Item = &String>| -> Option<Vec<f64>> {
        plan.knobs.iter().zip(texts).map(|(knob, text)| knob.parse(text)).collect()
    };
    let trials = row
        .trials
        .iter()
        .filter_map(|(objective, texts)| Some((parse(&mut texts.iter())?, *objective)));
    Some(Memory {
        settled: row.settled,
        values: parse(&mut row.knobs.iter().map(|it| &it.1))?,
        objective: row.objective,
        baseline: row.baseline,
        seed: row.seed.unwrap_or(plan.seed),
        balance: row.balance,
        trials: trials.collect(),
    })
}

/// The session's rows for this machine. A history that cannot be read is dropped from the plan, and so
/// left alone.
pub fn rows(plan: &mut Plan) -> Option<Vec<Row>> {
    let path = plan.history.take()?;
    let rows = history::read(&path).inspect_err(|flaw| {
        let path = path.display();
        report(&format!(
            "The tuning history {path} {flaw}. Tuning starts from the program's own values."
        ));
    });
    let mut rows = rows.ok()?;
    // The program may change its folder.
    plan.history = std::path::absolute(path).ok();
    let knobs = plan.knobs.iter().map(|knob| (knob.name.clone(), String::new())).collect();
    let wanted = Row { knobs, ..row(plan, &Memory::default()) };
    rows.retain(|row| row.serves(&wanted));
    Some(rows)
}
