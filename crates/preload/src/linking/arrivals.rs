//! Finds the modules that have been loaded since the last look.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::elf::{self, Image};

/// The new modules. After a `dlopen` that failed, a few older ones are among them.
pub struct Arrivals {
    pub ranges: Vec<Range<usize>>,
    /// Whether any module has ever been unloaded, so that these may lie where it did.
    pub may_reuse_addresses: bool,
}

impl Arrivals {
    /// `None` if there are none.
    pub fn take() -> Option<Self> {
        static LOADS: AtomicU64 = AtomicU64::new(0);
        let (mut count, mut ranges, mut may_reuse_addresses) = (None, Vec::new(), false);
        elf::each_image(|image| {
            let loads = image.loads();
            may_reuse_addresses = image.has_unloaded();
            if *count.get_or_insert_with(|| loads - LOADS.swap(loads, Relaxed)) > 0 {
                ranges.push(image.range());
            }
        });
        // The loader lists modules in the order in which they came.
        ranges.drain(..ranges.len().saturating_sub(count? as usize));
        (!ranges.is_empty()).then_some(Self { ranges, may_reuse_addresses })
    }

    /// As [`elf::each_image`].
    pub fn each(&self, mut visit: impl FnMut(&Image)) {
        elf::each_image(|image| {
            if self.ranges.contains(&image.range()) {
                visit(image);
            }
        });
    }
}
