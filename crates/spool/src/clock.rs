//! The clock that events are stamped with. All processes of a host use the same one, and their
//! ticks are converted with the same readings, so that no error of calibration parts them.

use crate::record::Ticks;

/// Where ticks come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// The processor's invariant cycle counter, or Arm's generic timer.
    Cycles,
    /// `CLOCK_MONOTONIC`.
    Monotonic,
}

#[cfg(target_os = "linux")]
impl Clock {
    /// The cycle counter if the kernel finds it steady and equal on all cores, unless
    /// `WEFTLINE_CLOCK` is `monotonic`.
    pub fn choose() -> Self {
        let read = |path| std::fs::read_to_string(path).unwrap_or_default();
        let has = |text: &str, word| text.split_whitespace().any(|other| other == word);
        let sources = read("/sys/devices/system/clocksource/clocksource0/available_clocksource");
        let is_steady = match std::env::consts::ARCH {
            "x86_64" => has(&sources, "tsc") && has(&read("/proc/cpuinfo"), "nonstop_tsc"),
            "aarch64" => has(&sources, "arch_sys_counter"),
            _ => false,
        };
        let cycles = is_steady
            && std::env::var_os("WEFTLINE_CLOCK").is_none_or(|value| value != "monotonic");
        if cycles { Self::Cycles } else { Self::Monotonic }
    }

    /// Reads it.
    #[inline(always)]
    pub fn now(self) -> Ticks {
        match self {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
            Self::Cycles => unsafe { std::arch::x86_64::_rdtsc() },
            #[cfg(target_arch = "aarch64")]
            Self::Cycles => {
                let ticks;
                // SAFETY: Linux lets every process read this register, and no memory is touched.
                unsafe {
                    std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack, preserves_flags));
                }
                ticks
            }
            _ => system(libc::CLOCK_MONOTONIC),
        }
    }

    /// Its rate, to within a few percent.
    pub fn ticks_per_ms(self) -> u64 {
        let first = self.reading();
        std::thread::sleep(std::time::Duration::from_micros(50));
        let last = self.reading();
        (last.ticks - first.ticks) * 1_000_000 / (last.monotonic - first.monotonic).max(1)
    }

    /// Reads it and the system's clocks at one moment.
    pub fn reading(self) -> Reading {
        let attempt = || {
            let before = system(libc::CLOCK_MONOTONIC);
            let ticks = self.now();
            let spread = system(libc::CLOCK_MONOTONIC) - before;
            let wall = system(libc::CLOCK_REALTIME);
            let monotonic = if self == Self::Monotonic { ticks } else { before + spread / 2 };
            (spread, Reading { ticks, monotonic, wall })
        };
        // The attempt with the least spread was not interrupted.
        (0..8).map(|_| attempt()).fold(attempt(), Ord::min).1
    }
}

/// One moment on three clocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reading {
    /// On the events' clock.
    pub ticks: Ticks,
    /// Nanoseconds on `CLOCK_MONOTONIC`.
    pub monotonic: u64,
    /// Nanoseconds since 1970.
    pub wall: u64,
}

#[cfg(target_os = "linux")]
fn system(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
