//! What `weftline run --policy` asks of the preloaded library, as it travels in a variable.

use std::path::PathBuf;

use crate::search::Strategy;

/// The variable.
pub const VARIABLE: &str = "WEFTLINE_POLICY";
/// What can be tuned.
pub const KNOBS: [&str; 3] = ["threads", "schedule", "chunk"];

/// The table `[openmp]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// Whether each of [`KNOBS`] is tuned.
    pub tune: [bool; 3],
    /// How.
    pub strategy: Strategy,
    /// The fewest threads to try.
    pub min_threads: u64,
    /// The largest chunk.
    pub max_chunk: u64,
    /// As in [`Settings`](crate::search::Settings).
    pub budget: u64,
    /// The same.
    pub seed: u64,
    /// An absolute path.
    pub history: Option<PathBuf>,
}

impl Default for Request {
    fn default() -> Self {
        let (tune, strategy, budget, seed, history) = Default::default();
        Self { tune, strategy, min_threads: 1, max_chunk: 4096, budget, seed, history }
    }
}

impl Request {
    /// The variable's value.
    pub fn encode(&self) -> String {
        let Self { strategy, min_threads, max_chunk, budget, seed, .. } = self;
        let [threads, schedule, chunk] = self.tune.map(u8::from);
        let (strategy, history) = (strategy.name(), self.history.clone().unwrap_or_default());
        let numbers =
            format!("{threads} {schedule} {chunk} {min_threads} {max_chunk} {budget} {seed}");
        format!("{numbers} {strategy} {}", history.display())
    }

    /// Undoes [`Request::encode`].
    pub fn decode(text: &str) -> Option<Self> {
        let words: Vec<&str> = text.splitn(9, ' ').collect();
        let [numbers @ .., strategy, history] = words.as_slice() else { return None };
        let numbers: Vec<u64> = numbers.iter().map(|it| it.parse().ok()).collect::<Option<_>>()?;
        let [threads, schedule, chunk, min_threads, max_chunk, budget, seed] =
            numbers.try_into().ok()?;
        let (tune, strategy) =
            ([threads, schedule, chunk].map(|it| it != 0), Strategy::named(strategy)?);
        let history = (!history.is_empty()).then(|| history.into());
        Some(Self { tune, strategy, min_threads, max_chunk, budget, seed, history })
    }
}
