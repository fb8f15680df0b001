//! Standard test functions over the unit cube, each raised so that its least value is 1.

use std::f64::consts::PI;

pub struct Function {
    pub name: &'static str,
    pub dimensions: usize,
    pub at: fn(&[f64]) -> f64,
}

pub const ALL: [Function; 7] = [
    Function { name: "sphere, 2", dimensions: 2, at: sphere },
    Function { name: "sphere, 5", dimensions: 5, at: sphere },
    Function { name: "Rosenbrock, 2", dimensions: 2, at: rosenbrock },
    Function { name: "Branin, 2", dimensions: 2, at: branin },
    Function { name: "six-hump camel, 2", dimensions: 2, at: camel },
    Function { name: "Hartmann, 3", dimensions: 3, at: hartmann_3 },
    Function { name: "Hartmann, 6", dimensions: 6, at: hartmann_6 },
];

/// Off centre, so that no strategy is lucky.
fn sphere(places: &[f64]) -> f64 {
    1.0 + places.iter().map(|place| (4.0 * place - 1.3).powi(2)).sum::<f64>()
}

fn rosenbrock(places: &[f64]) -> f64 {
    let [x, y] = [0, 1].map(|axis| 4.096 * places[axis] - 2.048);
    1.0 + 100.0 * (y - x * x).powi(2) + (1.0 - x).powi(2)
}

fn branin(places: &[f64]) -> f64 {
    let (x, y) = (15.0 * places[0] - 5.0, 15.0 * places[1]);
    let valley = y - 5.1 * x * x / (4.0 * PI * PI) + 5.0 * x / PI - 6.0;
    1.0 + valley * valley + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * x.cos() + 10.0 - 0.397_887
}

fn camel(places: &[f64]) -> f64 {
    let (x, y) = (6.0 * places[0] - 3.0, 4.0 * places[1] - 2.0);
    let humps = (4.0 - 2.1 * x * x + x.powi(4) / 3.0) * x * x + (4.0 * y * y - 4.0) * y * y;
    1.0 + humps + x * y + 1.031_628
}

fn wells<const N: usize>(places: &[f64], widths: [[f64; N]; 4], centres: [[u16; N]; 4]) -> f64 {
    let well = |(index, depth): (usize, f64)| {
        let off = |axis: usize| places[axis] - f64::from(centres[index][axis]) / 1e4;
        depth * (-(0..N).map(|axis| widths[index][axis] * off(axis).powi(2)).sum::<f64>()).exp()
    };
    [1.0, 1.2, 3.0, 3.2].into_iter().enumerate().map(well).sum()
}

fn hartmann_3(places: &[f64]) -> f64 {
    let widths = [[3.0, 10.0, 30.0], [0.1, 10.0, 35.0], [3.0, 10.0, 30.0], [0.1, 10.0, 35.0]];
    let centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]];
    1.0 + 3.862_78 - wells(places, widths, centres)
}

fn hartmann_6(places: &[f64]) -> f64 {
    let widths = [
        [10.0, 3.0, 17.0, 3.5, 1.7, 8.0],
        [0.05, 10.0, 17.0, 0.1, 8.0, 14.0],
        [3.0, 3.5, 1.7, 10.0, 17.0, 8.0],
        [17.0, 8.0, 0.05, 10.0, 0.1, 14.0],
    ];
    let centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ];
    1.0 + 3.322_37 - wells(places, widths, centres)
}
