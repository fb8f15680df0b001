//! The lines that fit between two hosts' bounds on the difference of their clocks.

/// The most that two clocks are taken to drift apart.
const MAX_DRIFT: f64 = 1e-3;
/// A drift that is known less well than this is taken for none, if it may be.
const VAGUE_DRIFT: f64 = 20e-6;
const STEPS: usize = 90;

/// Points, of which only the upper convex hull is kept.
#[derive(Default)]
struct Hull {
    points: Vec<(f64, f64)>,
    /// How many there were after the last pruning.
    kept: usize,
}

impl Hull {
    fn add(&mut self, point: (f64, f64)) {
        self.points.push(point);
        if self.points.len() > 2 * self.kept + 16 {
            self.prune();
        }
    }

    fn prune(&mut self) {
        self.points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let mut hull: Vec<(f64, f64)> = Vec::new();
        for &(x, y) in &self.points {
            while let [.., a, b] = hull[..]
                && (b.0 - a.0) * (y - a.1) >= (b.1 - a.1) * (x - a.0)
            {
                hull.pop();
            }
            hull.push((x, y));
        }
        (self.kept, self.points) = (hull.len(), hull);
    }

    /// The least offset at which a line of this slope lies above all.
    fn top(&self, slope: f64) -> f64 {
        self.points.iter().map(|(x, y)| y - slope * x).fold(f64::NEG_INFINITY, f64::max)
    }
}

/// Bounds on what must be added to the second host's time to get the first's, by the second's time.
#[derive(Default)]
pub struct Band {
    floor: Hull,
    /// Upside down.
    ceiling: Hull,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Line {
    pub offset: f64,
    pub slope: f64,
    /// How far any other line that fits can lie from it. Infinite if none fits, or all do.
    pub error: f64,
}

impl Band {
    /// A cause on the first host has an effect on the second.
    pub fn add_forth(&mut self, cause: f64, effect: f64) {
        self.floor.add((effect, cause - effect));
    }

    pub fn add_back(&mut self, cause: f64, effect: f64) {
        self.ceiling.add((cause, cause - effect));
    }

    /// The least and the greatest offset that fit with this slope.
    fn offsets(&self, slope: f64) -> [f64; 2] {
        [self.floor.top(slope), -self.ceiling.top(-slope)]
    }

    /// The middle one, with its error up to the time `end`.
    pub fn line(&mut self, end: f64) -> Line {
        self.floor.prune();
        self.ceiling.prune();
        let room = |slope: f64| self.offsets(slope)[1] - self.offsets(slope)[0];
        if room(0.0).is_infinite() {
            let [least, most] = self.offsets(0.0);
            return Line { offset: 0f64.clamp(least, most), slope: 0.0, error: f64::INFINITY };
        }
        // The room is concave in the slope.
        let (mut low, mut high) = (-MAX_DRIFT, MAX_DRIFT);
        for _ in 0..STEPS {
            let third = (high - low) / 3.0;
            if room(low + third) < room(high - third) { low += third } else { high -= third }
        }
        let centred = |slope: f64, error| Line {
            offset: self.offsets(slope)[0] + room(slope) / 2.0,
            slope,
            error,
        };
        if room(low) < 0.0 {
            return centred(low, f64::INFINITY);
        }
        let [least, most] = [-MAX_DRIFT, MAX_DRIFT].map(|mut outside: f64| {
            let mut inside = low;
            for _ in 0..STEPS {
                let middle = inside.midpoint(outside);
                *(if room(middle) >= 0.0 { &mut inside } else { &mut outside }) = middle;
            }
            inside
        });
        let slope = if most - least > VAGUE_DRIFT && (least..=most).contains(&0.0) {
            0.0
        } else {
            least.midpoint(most)
        };
        let line = centred(slope, 0.0);
        let extremes = [least, slope, most]
            .into_iter()
            .flat_map(|slope| self.offsets(slope).map(|offset| (offset, slope)));
        let distance = |(offset, slope): (f64, f64)| {
            let at = |time: f64| (offset - line.offset + (slope - line.slope) * time).abs();
            at(0.0).max(at(end))
        };
        Line { error: extremes.map(distance).fold(0.0, f64::max), ..line }
    }
}
