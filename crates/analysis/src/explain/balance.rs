//! The late one's time in each deed, less the waiter's.

use std::ops::Range;

use weftline_model::Time;

use super::activities::Activities;
use super::steps::Steps;

pub struct Balance<'a> {
    activities: &'a Activities,
    family_of: &'a [u32],
    /// By deed, with where the late one last left it, and whether it is in `touched`.
    excess: Vec<(i64, Time, bool)>,
    touched: Vec<u32>,
    /// Whether `touched` lacks some.
    is_unlisted: bool,
    /// By family: the excess, and the lack.
    families: Vec<(f64, f64)>,
}

impl<'a> Balance<'a> {
    pub fn new(activities: &'a Activities, family_of: &'a [u32]) -> Self {
        let deeds = activities.deeds.len();
        let (excess, families) = (vec![Default::default(); deeds], vec![Default::default(); deeds]);
        Self { activities, family_of, excess, touched: Vec::new(), is_unlisted: false, families }
    }

    #[inline(always)]
    pub fn add(&mut self, deed: u32, time: i64) -> &mut Time {
        let (excess, until, is_touched) = &mut self.excess[deed as usize];
        if !std::mem::replace(is_touched, true) {
            self.touched.push(deed);
        }
        *excess = excess.wrapping_add(time);
        until
    }

    /// Adds the late one's steps with a `sign` of 1, or the waiter's with -1. `hint` is at their
    /// end, and is moved to their start. Returns how many they are.
    #[inline(never)]
    pub fn add_steps(
        &mut self,
        steps: &Steps,
        times: Range<Time>,
        hint: &mut usize,
        sign: i64,
    ) -> usize {
        let (last, activities) = (*hint, self.activities);
        // The processor cannot foresee which deeds are new, so looking at all of them later is cheaper.
        let is_long = last.saturating_sub(steps.at(times.start, hint)) >= self.excess.len();
        self.is_unlisted |= is_long;
        let excess = &mut self.excess[..];
        if is_long {
            return steps.each(times.start, times.end, hint, |node, length, end| {
                let (excess, until, _) = &mut excess[activities.deed(node) as usize];
                *excess = excess.wrapping_add(sign * length as i64);
                *until = if sign > 0 { end } else { *until };
            });
        }
        steps.each(times.start, times.end, hint, |node, length, end| {
            let until = self.add(activities.deed(node), sign * length as i64);
            *until = if sign > 0 { end } else { *until };
        })
    }

    /// Deeds of one family make up for one another. It is empty afterwards.
    pub fn settle(&mut self, out: &mut Vec<(u32, f64, Time)>) {
        let Self { family_of, excess, touched, families, .. } = self;
        if std::mem::take(&mut self.is_unlisted) {
            touched.resize(excess.len(), 0);
            let mut count = 0;
            for (deed, entry) in (0..).zip(excess.iter_mut()) {
                touched[count] = deed;
                count += usize::from(entry.0 != 0);
                (entry.1, entry.2) = (entry.1 * u64::from(entry.0 != 0), false);
            }
            touched.truncate(count);
        }
        let family = |deed: u32| family_of[deed as usize] as usize;
        for &deed in &*touched {
            let (excess, sums) = (excess[deed as usize].0 as f64, &mut families[family(deed)]);
            *sums = (sums.0 + excess.max(0.0), sums.1 - excess.min(0.0));
        }
        out.clear();
        for &deed in &*touched {
            let ((excess, until, _), (more, less)) =
                (std::mem::take(&mut excess[deed as usize]), families[family(deed)]);
            let excess = excess as f64;
            out.extend(
                (excess > 0.0 && more > less).then(|| (deed, excess * (1.0 - less / more), until)),
            );
        }
        touched.drain(..).for_each(|deed| families[family(deed)] = (0.0, 0.0));
    }
}
