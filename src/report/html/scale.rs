//! Mapping values to an axis, and choosing its ticks.

/// About how many gaps an axis has between its ticks.
const GAPS: f64 = 5.0;
/// Beyond this the difference of two values could overflow.
const LARGEST: f64 = 1e300;

/// Its ends are logarithms where it is logarithmic.
pub struct Scale {
    low: f64,
    high: f64,
    logarithmic: bool,
}

/// Where a value lies along an axis, if it can be shown on one.
pub fn coordinate(value: f64, logarithmic: bool) -> Option<f64> {
    Some(if logarithmic { value.log10() } else { value }).filter(|coordinate| coordinate.abs() < LARGEST)
}

impl Scale {
    /// A scale that holds every value that can be shown, if any can.
    pub fn covering(values: impl Iterator<Item = f64>, logarithmic: bool) -> Option<Self> {
        let coordinates = values.filter_map(|value| coordinate(value, logarithmic));
        let (low, high) = coordinates.map(|at| (at, at)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let size = low.abs().max(high.abs());
        let is_flat = high - low <= size * 1e-9 + 1.0 / LARGEST;
        let margin = if is_flat { (size * 0.1).max(0.5) } else { (high - low) * 0.03 };
        Some(Self { low: low - margin, high: high + margin, logarithmic })
    }

    /// From 0 at the low end to 1 at the high end.
    pub fn share(&self, value: f64) -> Option<f64> {
        Some((coordinate(value, self.logarithmic)? - self.low) / (self.high - self.low))
    }

    /// Round values, each with its share and label.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let ticks: Vec<(f64, String)> = if !self.logarithmic {
            round_values(self.low, self.high, 0.0).map(|(value, step)| (value, label(value, step))).collect()
        } else if self.high - self.low >= 2.5 {
            let powers = round_values(self.low, self.high, 1.0).map(|(exponent, _)| 10_f64.powf(exponent));
            powers.map(|value| (value, label(value, value))).collect()
        } else if self.high - self.low >= 0.7 {
            let decades = self.low.floor() as i32..=self.high.floor() as i32;
            let values = decades.flat_map(|decade| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(decade)));
            values.map(|value| (value, label(value, value))).collect()
        } else {
            let values = round_values(10_f64.powf(self.low), 10_f64.powf(self.high), 0.0);
            values.map(|(value, step)| (value, label(value, step))).collect()
        };
        let place =
            |(value, text)| Some((self.share(value).filter(|share| (0.0..=1.0).contains(share))?, text));
        ticks.into_iter().filter_map(place).collect()
    }
}

/// The multiples between `low` and `high` of a step that is 1, 2 or 5 times a power of ten, with that step.
fn round_values(low: f64, high: f64, least_step: f64) -> impl Iterator<Item = (f64, f64)> {
    let rough = (high - low) / GAPS;
    let power = 10_f64.powf(rough.log10().floor());
    let digit = [1.0, 2.0, 5.0].into_iter().find(|digit| digit * power * 1.3 >= rough).unwrap_or(10.0);
    let step = (digit * power).max(least_step);
    let multiples = (0..3 * GAPS as u32).map(move |index| ((low / step).ceil() + f64::from(index)) * step);
    multiples.take_while(move |value| *value <= high).map(move |value| (value, step))
}

/// `value` with just the digits that tell it from a tick one `step` away.
fn label(value: f64, step: f64) -> String {
    let exponent = |number: f64| (number.abs().log10() + 1e-9).floor() as i32;
    if value.abs() < step / 2.0 {
        "0".to_owned()
    } else if (-4..5).contains(&exponent(value)) {
        format!("{value:.*}", exponent(step).saturating_neg().clamp(0, 12) as usize)
    } else {
        format!("{value:.*e}", exponent(value).saturating_sub(exponent(step)).clamp(0, 12) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: &[f64], logarithmic: bool) -> Vec<String> {
        let scale = Scale::covering(values.iter().copied(), logarithmic).unwrap();
        scale.ticks().into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(labels(&[0.0, 1.0], false), ["0", "0.2", "0.4", "0.6", "0.8", "1.0"]);
        assert_eq!(labels(&[1.0, 1e8], true), ["1", "100", "10000", "1e6", "1e8"]);
        assert_eq!(labels(&[0.001, 0.02], true), ["0.001", "0.002", "0.005", "0.01", "0.02"]);
    }

    #[test]
    fn a_flat_or_overflowing_series_still_has_an_axis() {
        assert!(labels(&[3.0, 3.0], false).len() > 1);
        assert!(labels(&[1.0, 1e299, f64::INFINITY, f64::NAN], false).len() > 1);
        assert!(labels(&[-1.0, 0.0, 1e-320, f64::MAX], true).len() > 1);
        assert!(Scale::covering([f64::NAN].into_iter(), false).is_none());
    }
}
