//! Prints figures.

/// What a figure should be.
#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    /// It is there to give the others their scale.
    None,
}

pub fn heading(text: &str) {
    println!("\n{text}");
}

fn quartiles(values: &mut [f64]) -> [f64; 3] {
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| {
        let place = (values.len() - 1) * quarter;
        let (below, above) = (values[place / 4], values[place.div_ceil(4)]);
        below + (above - below) * (place % 4) as f64 / 4.0
    })
}

pub fn median(mut values: Vec<f64>) -> f64 {
    quartiles(&mut values)[1]
}

/// Prints the median and the quartiles of one figure's rounds.
pub fn figure(name: &str, values: impl IntoIterator<Item = f64>, unit: &str, target: Target) {
    let mut values: Vec<f64> = values.into_iter().collect();
    let [low, median, high] = quartiles(&mut values);
    let verdict = |met| if met { "met" } else { "MISSED" };
    let target = match target {
        Target::AtMost(limit) => format!("≤ {limit}: {}", verdict(median <= limit)),
        Target::AtLeast(limit) => format!("≥ {limit}: {}", verdict(median >= limit)),
        Target::None => String::new(),
    };
    let spread = if values.len() > 1 { format!("({low:.3} to {high:.3})") } else { String::new() };
    let line = format!("  {name:<50} {median:>9.3} {unit:<9} {spread:<22} {target}");
    println!("{}", line.trim_end());
}
