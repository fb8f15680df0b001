//! Each frame is decoded on one thread, and then filtered on all. With `parallel`, all decode it.

use rayon::prelude::*;

#[inline(never)]
fn decode(row: &mut [f64], frame: u32) {
    (0..).zip(row).for_each(|(column, pixel)| *pixel = f64::from(frame + column).sin());
}

#[inline(never)]
fn sharpen(row: &mut [f64]) {
    row.iter_mut().for_each(|pixel| *pixel = pixel.exp().ln_1p());
}

fn main() {
    let (is_parallel, mut image) = (std::env::args().len() > 1, vec![vec![0.0; 2000]; 1000]);
    for frame in 0..25 {
        match is_parallel {
            true => image.par_iter_mut().for_each(|row| decode(row, frame)),
            false => image.iter_mut().for_each(|row| decode(row, frame)),
        }
        image.par_iter_mut().for_each(|row| sharpen(row));
    }
    println!("{}", image[7][7]);
}
