//! Checks the statistics of a range against a brute-force count of what went into the trace. The
//! traces are long enough to have indexes, and the ranges cut through them.

mod case;
mod events;
mod times;
