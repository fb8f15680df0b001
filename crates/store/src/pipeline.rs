//! Gives each of two stages a thread.

use std::sync::mpsc;
use std::{io, panic, thread};

use crate::Result;

/// Runs `produce` on another thread, and `consume` on this one with each item that it hands over.
/// It may get so many items `ahead`. The first error of either stops both.
pub fn pipeline<T: Send>(
    ahead: usize,
    produce: impl FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()> + Send,
    mut consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    if rayon::current_num_threads() == 1 {
        return produce(&mut consume);
    }
    thread::scope(|scope| {
        let (sender, items) = mpsc::sync_channel(ahead);
        let producer = thread::Builder::new().spawn_scoped(scope, move || {
            produce(&mut |item| {
                Ok(sender.send(item).map_err(|_| io::Error::other("the consumer has stopped"))?)
            })
        })?;
        let consumed = items.into_iter().try_for_each(consume);
        consumed.and(producer.join().unwrap_or_else(|fault| panic::resume_unwind(fault)))
    })
}
