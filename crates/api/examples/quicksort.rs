//! A recursive task tree on rayon. Its first partitions are serial, so the workers start late.
//!
//! ```sh
//! cargo build --release -p weftline --all-features --example quicksort
//! weftline run -- target/release/examples/quicksort
//! ```

const LENGTH: u32 = 1 << 20;
/// A shorter slice is not worth a task.
const LEAF: usize = 1 << 13;

/// Sorts a permutation.
pub fn main() {
    // An odd factor permutes the residues of a power of two.
    let mut numbers: Vec<u32> =
        (0..LENGTH).map(|i| i.wrapping_mul(2_654_435_761) % LENGTH).collect();
    sort(&mut numbers);
    assert!(numbers.into_iter().eq(0..LENGTH));
    println!("sorted {LENGTH} numbers");
}

fn sort(numbers: &mut [u32]) {
    if numbers.len() <= LEAF {
        let _span = weftline::span!("sort a leaf");
        return numbers.sort_unstable();
    }
    let middle = numbers.len() / 2;
    partition(numbers, middle);
    let (low, high) = numbers.split_at_mut(middle);
    weftline::rayon::join_as("sort", || sort(low), || sort(high));
}

fn partition(numbers: &mut [u32], middle: usize) {
    let _span = weftline::span!("partition");
    numbers.select_nth_unstable(middle);
}
