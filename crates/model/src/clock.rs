//! Maps one clock onto another.

use crate::{Time, rows};

rows! {
    /// A rising, piecewise linear map from a host's times to the trace's times. Before the first
    /// knot and after the last, both clocks run alike. With no knot it changes nothing.
    pub struct Correction {
        /// Each is (the host's time, the trace's time), rising in both.
        pub knots: Vec<(Time, Time)>,
    }
}

impl Correction {
    /// The map from the trace's times to the host's.
    pub fn inverse(&self) -> Self {
        Self { knots: self.knots.iter().map(|&(local, global)| (global, local)).collect() }
    }

    /// The trace's time for a host's time.
    #[inline(always)]
    pub fn apply(&self, local: Time) -> Time {
        if self.knots.is_empty() { local } else { self.interpolate(local) }
    }

    fn interpolate(&self, local: Time) -> Time {
        let after = self.knots.partition_point(|knot| knot.0 <= local);
        let Some(&(x0, y0)) = after.checked_sub(1).map(|i| &self.knots[i]) else {
            let (x, y) = self.knots[0];
            return y.saturating_sub(x.saturating_sub(local));
        };
        let past = local.saturating_sub(x0);
        y0.saturating_add(match self.knots.get(after) {
            Some(&(x1, y1)) if x1 > x0 => {
                let rise = u128::from(y1.saturating_sub(y0));
                (u128::from(past) * rise / u128::from(x1 - x0)) as u64
            }
            _ => past,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interpolates_between_knots_and_shifts_outside_them() {
        let knots = vec![(100, 150), (200, 350)];
        let correction = Correction { knots };
        let times = [0, 100, 150, 200, 300].map(|local| correction.apply(local));
        assert_eq!(times, [50, 150, 250, 350, 450]);
        assert_eq!(correction.inverse().apply(250), 150);
        assert_eq!(Correction::default().apply(7), 7);
    }
}
