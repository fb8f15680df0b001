//! rayon's tasks, through the adapter and without it: 8 units in all.

use std::hint::black_box;

use model::slow;
use rayon::prelude::*;

fn main() {
    let mut plain = [0.0; 2];
    plain.par_iter_mut().for_each(|each| {
        let inner = slow(1.0, 1);
        *each = inner;
    });
    let (mut left, mut right, mut scoped) = (0.0, 0.0, 0.0);
    weftline::rayon::join(|| left = slow(2.0, 1), || right = slow(3.0, 2));
    weftline::rayon::scope(|scope| scope.spawn(|_| scoped = slow(4.0, 1)));
    let (returned, _) = weftline::rayon::join_as("named", || slow(5.0, 2), || ());
    black_box(plain[0] + left + right + scoped + returned);
}
