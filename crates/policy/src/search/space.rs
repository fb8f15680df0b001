//! Knobs, and the unit cube in which strategies move.

/// The most knobs that one search takes.
pub const MAX_KNOBS: usize = 16;
/// A positive range whose ends lie this many times apart is searched on a logarithmic scale.
const WIDE: f64 = 16.0;
/// Integers beyond this have no exact `f64`.
const LARGEST_INTEGER: f64 = (1u64 << 53) as f64;

/// The values that a knob may take. Both ends are included.
#[derive(Clone, Debug, PartialEq)]
pub enum Range {
    /// From the first to the second, in steps of the third.
    Integer(f64, f64, f64),
    /// Any number between the two.
    Real(f64, f64),
    /// The powers of two between the two.
    PowerOfTwo(f64, f64),
    /// The places in a list, which has no order.
    Choice(Vec<String>),
}

/// Something to set.
#[derive(Clone, Debug, PartialEq)]
pub struct Knob {
    /// Its name.
    pub name: String,
    /// What it may be set to.
    pub range: Range,
    /// The program's own value. It may lie outside the range, and competes all the same.
    pub start: f64,
}

/// Says whether values may be used together.
pub type Constraint = Box<dyn Fn(&[f64]) -> bool + Send + Sync>;

/// All settings that may be tried.
pub struct Space {
    knobs: Vec<Knob>,
    constraint: Option<Constraint>,
}

impl Knob {
    fn check(&self) -> Result<(), String> {
        let name = &self.name;
        let (min, max) = match &self.range {
            Range::Choice(names) if names.is_empty() => {
                return Err(format!("the knob \"{name}\" has no choices; give it at least one"));
            }
            Range::Choice(_) if !self.holds(self.start) => {
                return Err(format!(
                    "the knob \"{name}\" starts at none of its choices; count from 0"
                ));
            }
            Range::Choice(_) => return Ok(()),
            &Range::Integer(min, max, step) => {
                let whole = |value: f64| value.fract() == 0.0 && value.abs() <= LARGEST_INTEGER;
                if !([min, max, step].into_iter().all(whole) && step >= 1.0) {
                    return Err(format!(
                        "the knob \"{name}\" needs whole ends within 2^53, and a step of 1 or more"
                    ));
                }
                (min, max)
            }
            &(Range::Real(min, max) | Range::PowerOfTwo(min, max)) => (min, max),
        };
        if !((max - min).is_finite() && self.start.is_finite()) {
            return Err(format!("the knob \"{name}\" needs finite ends and a finite start"));
        }
        if min > max || self.levels() == Some(0) {
            return Err(format!(
                "the knob \"{name}\" has an empty range, from {min} to {max}; widen it"
            ));
        }
        Ok(())
    }

    /// How many values it has. `None` for a real range.
    pub fn levels(&self) -> Option<u64> {
        Some(match self.range {
            Range::Integer(min, max, step) => ((max - min) / step) as u64 + 1,
            Range::Real(min, max) => return (min == max).then_some(1),
            Range::PowerOfTwo(min, max) => (max.log2().floor() - first_power(min) + 1.0) as u64,
            Range::Choice(ref names) => names.len() as u64,
        })
    }

    /// One of those values, counting from 0.
    pub fn level(&self, index: u64) -> f64 {
        match self.range {
            Range::Integer(min, _, step) => min + step * index as f64,
            Range::Real(min, _) => min,
            Range::PowerOfTwo(min, _) => (first_power(min) + index as f64).exp2(),
            Range::Choice(_) => index as f64,
        }
    }

    /// The index of the value that lies nearest.
    pub fn nearest(&self, value: f64) -> u64 {
        let index = match self.range {
            Range::Integer(min, _, step) => (value - min) / step,
            Range::PowerOfTwo(min, _) => value.max(1.0).log2() - first_power(min),
            Range::Real(..) | Range::Choice(_) => value,
        };
        ((index + 0.5) as u64).min(self.levels().unwrap_or(1).saturating_sub(1))
    }

    /// Whether it is one of its values.
    pub fn holds(&self, value: f64) -> bool {
        match self.range {
            Range::Real(min, max) => (min..=max).contains(&value),
            _ => self.level(self.nearest(value)) == value,
        }
    }

    /// Whether its values have no order.
    pub fn is_choice(&self) -> bool {
        matches!(self.range, Range::Choice(_))
    }

    /// The ends of a range that is searched on a logarithmic scale.
    fn wide(&self) -> Option<(f64, f64)> {
        let (min, max, margin) = match self.range {
            Range::Integer(min, max, step) => (min, max, step / 2.0),
            Range::Real(min, max) => (min, max, 0.0),
            _ => return None,
        };
        (min > margin && max >= min * WIDE).then_some((min - margin, max + margin))
    }

    /// The value at a place from 0 to 1.
    pub fn value(&self, place: f64) -> f64 {
        let place = place.clamp(0.0, 1.0);
        let spread = self.wide().map(|(low, high)| low * (high / low).powf(place));
        match (&self.range, spread, self.levels().unwrap_or(1)) {
            (&Range::Real(min, max), ..) => {
                spread.unwrap_or(min + place * (max - min)).clamp(min, max)
            }
            (_, Some(value), _) => self.level(self.nearest(value)),
            (_, None, levels) => self.level(((place * levels as f64) as u64).min(levels - 1)),
        }
    }

    /// Undoes [`Knob::value`].
    pub fn place(&self, value: f64) -> f64 {
        let place = match (&self.range, self.wide(), self.levels()) {
            (_, Some((low, high)), _) => (value.max(low) / low).ln() / (high / low).ln(),
            (&Range::Real(min, max), None, None) => (value - min) / (max - min),
            (.., levels) => (self.nearest(value) as f64 + 0.5) / levels.unwrap_or(1) as f64,
        };
        place.clamp(0.0, 1.0)
    }

    /// The value that lies `by` further on in the unit cube, and at least the next one.
    pub fn moved(&self, value: f64, by: f64) -> f64 {
        let far = self.value(self.place(value) + by);
        match self.levels() {
            Some(levels) if far == value => {
                let next = self.nearest(value).saturating_add_signed(by.signum() as i64);
                self.level(next.min(levels - 1))
            }
            _ => far,
        }
    }

    /// A value as the user writes it.
    pub fn text(&self, value: f64) -> String {
        match &self.range {
            Range::Choice(names) => names[self.nearest(value) as usize].clone(),
            _ => value.to_string(),
        }
    }

    /// Undoes [`Knob::text`], for a value that it may take.
    pub fn parse(&self, text: &str) -> Option<f64> {
        match &self.range {
            Range::Choice(names) => names.iter().position(|name| name == text).map(|at| at as f64),
            _ => text.parse().ok().filter(|&value| self.holds(value) || value == self.start),
        }
    }
}

fn first_power(min: f64) -> f64 {
    min.max(1.0).log2().ceil()
}

impl Space {
    /// The error is a sentence's worth of what is wrong, and what to do.
    pub fn new(knobs: Vec<Knob>, constraint: Option<Constraint>) -> Result<Self, String> {
        if !(1..=MAX_KNOBS).contains(&knobs.len()) {
            return Err(format!("it has {} knobs; give it from 1 to {MAX_KNOBS}", knobs.len()));
        }
        for (index, knob) in knobs.iter().enumerate() {
            knob.check()?;
            if knobs[..index].iter().any(|other| other.name == knob.name) {
                return Err(format!("two knobs are named \"{}\"; rename one", knob.name));
            }
        }
        let space = Self { knobs, constraint };
        if !space.allows(&space.start()) {
            return Err("its constraint refuses the starting values; start where it holds".into());
        }
        Ok(space)
    }

    /// Its knobs.
    pub fn knobs(&self) -> &[Knob] {
        &self.knobs
    }

    /// The program's own values.
    pub fn start(&self) -> Vec<f64> {
        self.knobs.iter().map(|knob| knob.start).collect()
    }

    /// Whether the constraint holds.
    pub fn allows(&self, values: &[f64]) -> bool {
        self.constraint.as_ref().is_none_or(|holds| holds(values))
    }

    /// Whether it has one.
    pub fn is_constrained(&self) -> bool {
        self.constraint.is_some()
    }

    /// How many settings there are, whatever the constraint says.
    pub fn size(&self) -> f64 {
        self.knobs.iter().map(|knob| knob.levels().map_or(f64::INFINITY, |it| it as f64)).product()
    }

    pub(super) fn holds(&self, values: &[f64]) -> bool {
        self.knobs.iter().zip(values).all(|(knob, &value)| knob.holds(value))
    }

    pub(super) fn values(&self, places: &[f64]) -> Vec<f64> {
        self.knobs.iter().zip(places).map(|(knob, &place)| knob.value(place)).collect()
    }

    pub(super) fn places(&self, values: &[f64]) -> Vec<f64> {
        self.knobs.iter().zip(values).map(|(knob, &value)| knob.place(value)).collect()
    }
}
