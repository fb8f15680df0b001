//! Picks the winner among a search's best settings.

use super::trial_log::{Setting, TrialLog, typical};

const FINALISTS: usize = 4;
const ROUNDS: usize = 6;
/// The most measurements that a race takes.
pub const MOST: usize = FINALISTS * ROUNDS;

/// Returns the winner and the runner-up, with their costs. Only fresh measurements count, taken in turns: the earlier
/// ones were picked for being low, and the machine may have changed since.
pub async fn run(log: &TrialLog, mut field: Vec<Setting>) -> Vec<(Setting, f64)> {
    field.truncate(FINALISTS);
    if field.is_empty() {
        return Vec::new();
    }
    let (mut round, mut runner_up) = (0, None);
    loop {
        round += 1;
        log.repeat(&field).await;
        let notes = log.notes();
        let cost = |setting: Setting| {
            let costs = &notes.tried[setting].costs;
            typical(&costs[costs.len().saturating_sub(round)..], notes.noise())
        };
        field.sort_by(|&a, &b| cost(a).total_cmp(&cost(b)));
        runner_up = field.get(1).map(|&it| (it, cost(it))).or(runner_up);
        if round > 1 {
            let doubt = 2.0 * notes.noise() * (2.0 / round as f64).sqrt();
            let limit = notes.score_of(cost(field[0])) + doubt;
            let close = field.iter().filter(|&&it| notes.score_of(cost(it)) < limit).count();
            field.truncate(close.max(1));
        }
        if round == ROUNDS || (round > 1 && field.len() == 1) {
            return [(field[0], cost(field[0]))].into_iter().chain(runner_up).collect();
        }
    }
}
