//! Decides between the values in use and a challenger, from trials that alternate.
//!
//! Each of the challenger's trials is compared with the champion's just before and just after it, so a
//! change in the machine's speed favours neither.

/// The most trials that a challenger gets.
const MOST: usize = 12;

/// How much better a challenger must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Burden {
    /// It would replace the program's own values, and so must win beyond doubt.
    Proof,
    /// Neither has those.
    Even,
    /// It has them, and so wins a tie.
    Return,
}

/// Why it takes place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// A search has ended with the challenger.
    Final,
    /// An earlier run's search did.
    Remembered,
    /// A search waits for its budget, and the challenger is its best so far.
    Interim,
    /// The challenger has lost before, and is expected to again.
    Check,
}

pub struct Duel {
    pub challenger: Vec<f64>,
    pub burden: Burden,
    pub occasion: Occasion,
    /// What its next trial should cost.
    pub expected: f64,
    /// For each of its trials, its cost and the champion's around it.
    pub pairs: Vec<(f64, f64)>,
    /// The same for its last trial, while only the champion's before that is known.
    open: Option<(f64, f64)>,
}

/// By how much the first cost is lower than the second, as a part of the greater.
pub fn lead(cost: f64, other: f64) -> f64 {
    let lead = (other - cost) / cost.abs().max(other.abs());
    match lead.is_nan() {
        true => f64::from(cost < other) - f64::from(cost > other),
        false => lead,
    }
}

impl Duel {
    pub fn new(challenger: Vec<f64>, expected: f64, burden: Burden, occasion: Occasion) -> Self {
        Self { challenger, burden, occasion, expected, pairs: Vec::new(), open: None }
    }

    pub fn is_challengers_turn(&self) -> bool {
        self.open.is_none()
    }

    /// `before` is the champion's last cost.
    pub fn add_challenger(&mut self, cost: f64, before: f64) {
        self.expected = if self.pairs.is_empty() { cost } else { self.expected.min(cost) };
        self.open.get_or_insert((cost, before));
    }

    /// Returns the pair that this completes.
    pub fn add_champion(&mut self, cost: f64) -> Option<(f64, f64)> {
        let (theirs, before) = self.open.take()?;
        self.pairs.push((theirs, before.midpoint(cost)));
        self.pairs.last().copied()
    }

    /// Whether the challenger has won, once that is clear. `noise` is the deviation of one trial.
    pub fn verdict(&self, noise: f64) -> Option<bool> {
        let mut leads = Vec::from_iter(self.pairs.iter().map(|it| lead(it.0, it.1)));
        leads.sort_by(f64::total_cmp);
        let margin = match self.burden {
            Burden::Proof => 0.02,
            Burden::Even => 0.0,
            Burden::Return => -0.01,
        };
        let spread = noise * 1.5f64.sqrt();
        // A search's winner has more evidence behind it than these trials.
        let patience = if self.occasion == Occasion::Final { 2.5 } else { 1.0 };
        match leads[..] {
            [] => None,
            [only] => (self.occasion == Occasion::Check && only < margin - spread).then_some(false),
            [least, _] if least > margin + 4.0 * spread => Some(true),
            [_, most] => (most < margin - (patience - 0.5) * spread).then_some(false),
            _ => {
                // A trial that something else has slowed counts only as a somewhat bad one.
                let (middle, count) = (leads[leads.len() / 2], leads.len() as f64);
                leads
                    .iter_mut()
                    .for_each(|it| *it = it.clamp(middle - 3.0 * spread, middle + 3.0 * spread));
                let mean = leads.iter().sum::<f64>() / count;
                let squares: f64 = leads.iter().map(|it| (it - mean).powi(2)).sum();
                let error = ((squares + 3.0 * spread * spread) / (count + 2.0) / count).sqrt();
                let is_last = leads.len() >= MOST;
                let doubt = match self.burden {
                    Burden::Proof if is_last => 2.0,
                    Burden::Proof => 3.0,
                    _ if is_last => 0.0,
                    _ => 2.0,
                };
                let wins = mean > margin && mean - margin.min(0.0) > doubt * error;
                (wins || is_last || mean + patience * error < margin).then_some(wins)
            }
        }
    }
}
