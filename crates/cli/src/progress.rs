//! A progress bar that shows once the work has taken a second, and only on a terminal.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use weftline_formats::Progress;

const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// It is wiped when it is dropped.
pub struct Bar {
    bar: ProgressBar,
    /// Draws it until the sender is dropped.
    painter: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Bar {
    pub fn start() -> Self {
        let bar = ProgressBar::hidden();
        let ((alive, done), shown) = (mpsc::channel(), bar.clone());
        let painter = thread::Builder::new().spawn(move || {
            let goes_on = |time| done.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if goes_on(DELAY) {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                shown.tick();
                while goes_on(TICK) {
                    shown.tick();
                }
            }
        });
        Self { bar, painter: painter.ok().map(|painter| (alive, painter)) }
    }
}

impl Progress for Bar {
    fn begin(&self, stage: &'static str, total: u64) {
        let template = match total {
            0 => "weftline: {msg} {spinner} {elapsed}",
            _ => "weftline: {msg} {wide_bar} {percent}%",
        };
        self.bar.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        self.bar.set_message(stage);
        self.bar.set_position(0);
        self.bar.set_length(total);
    }

    fn advance(&self, amount: u64) {
        self.bar.inc(amount);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        if let Some((alive, painter)) = self.painter.take() {
            drop(alive);
            let _ = painter.join();
        }
        self.bar.finish_and_clear();
    }
}
