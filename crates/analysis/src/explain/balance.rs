//! The late one's time in each code region, less the waiter's.

use std::ops::Range;

use weftline_model::Time;

use super::activities::Activities;
use super::steps::Steps;

pub struct Balance<'a> {
    activities: &'a Activities,
    family_of: &'a [u32],
    /// By code region, with where the late one last left it, and whether it is in `touched`.
    excess: Vec<(i64, Time, bool)>,
    touched: Vec<u32>,
    /// Whether `touched` lacks some.
    is_unlisted: bool,
    /// By family: the excess, and the lack.
    families: Vec<(f64, f64)>,
}

impl<'a> Balance<'a> {
    pub fn new(activities: &'a Activities, family_of: &'a [u32]) -> Self {
        let code_regions = activities.code_regions.len();
        let (excess, families) =
            (vec![Default::default(); code_regions], vec![Default::default(); code_regions]);
        Self { activities, family_of, excess, touched: Vec::new(), is_unlisted: false, families }
    }

    #[inline(always)]
    pub fn add(&mut self, code_region: u32, time: i64) -> &mut Time {
        let (excess, until, is_touched) = &mut self.excess[code_region as usize];
        if !std::mem::replace(is_touched, true) {
            self.touched.push(code_region);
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
        // The processor cannot foresee which code regions are new, so looking at all of them later is cheaper.
        let is_long = last.saturating_sub(steps.at(times.start, hint)) >= self.excess.len();
        self.is_unlisted |= is_long;
        let excess = &mut self.excess[..];
        if is_long {
            return steps.each(times.start, times.end, hint, |node, length, end| {
                let (excess, until, _) = &mut excess[activities.code_region(node) as usize];
                *excess = excess.wrapping_add(sign * length as i64);
                *until = if sign > 0 { end } else { *until };
            });
        }
        steps.each(times.start, times.end, hint, |node, length, end| {
            let until = self.add(activities.code_region(node), sign * length as i64);
            *until = if sign > 0 { end } else { *until };
        })
    }

    /// Code regions of one family make up for one another. It is empty afterwards.
    pub fn settle(&mut self, out: &mut Vec<(u32, f64, Time)>) {
        let Self { family_of, excess, touched, families, .. } = self;
        if std::mem::take(&mut self.is_unlisted) {
            touched.resize(excess.len(), 0);
            let mut count = 0;
            for (code_region, entry) in (0..).zip(excess.iter_mut()) {
                touched[count] = code_region;
                count += usize::from(entry.0 != 0);
                (entry.1, entry.2) = (entry.1 * u64::from(entry.0 != 0), false);
            }
            touched.truncate(count);
        }
        let family = |code_region: u32| family_of[code_region as usize] as usize;
        for &code_region in &*touched {
            let (excess, sums) =
                (excess[code_region as usize].0 as f64, &mut families[family(code_region)]);
            *sums = (sums.0 + excess.max(0.0), sums.1 - excess.min(0.0));
        }
        out.clear();
        for &code_region in &*touched {
            let ((excess, until, _), (more, less)) =
                (std::mem::take(&mut excess[code_region as usize]), families[family(code_region)]);
            let excess = excess as f64;
            out.extend(
                (excess > 0.0 && more > less)
                    .then(|| (code_region, excess * (1.0 - less / more), until)),
            );
        }
        touched.drain(..).for_each(|code_region| families[family(code_region)] = (0.0, 0.0));
    }
}
