//! A plot as inline SVG.

use super::escape;
use super::scale::Scale;
use crate::report::text::printable;
use crate::rules::{Plot, Series};

const WIDTH: f64 = 460.0;
const HEIGHT: f64 = 250.0;
const LEFT: f64 = 70.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = HEIGHT - 42.0;
/// How many series have a look of their own in the style sheet.
const LOOKS: usize = 4;
/// A series of no more points than this shows each as a dot.
const MOST_DOTS: usize = 16;

struct Frame {
    x: Scale,
    y: Scale,
}

fn across(share: f64) -> f64 {
    LEFT + share * (RIGHT - LEFT)
}

fn down(share: f64) -> f64 {
    BOTTOM - share * (BOTTOM - TOP)
}

fn text(words: &str) -> String {
    escape(&printable(words))
}

/// Nothing for a plot with no point that can be shown.
pub fn figure(plot: &Plot) -> Option<String> {
    let points = || plot.series.iter().flat_map(|series| &series.points);
    let xs = points().map(|point| point.0).chain(plot.marks.iter().map(|mark| mark.1));
    let frame = Frame {
        x: Scale::covering(xs, plot.x.logarithmic)?,
        y: Scale::covering(points().map(|point| point.1), plot.y.logarithmic)?,
    };
    let title = text(&plot.title);
    let key = |(index, series): (usize, &Series)| {
        format!(r#"<span class="key series-{}">{}</span>"#, index % LOOKS, text(&series.name))
    };
    let keys: String = plot.series.iter().enumerate().map(key).collect();
    let curves: String =
        plot.series.iter().enumerate().map(|(index, series)| frame.curve(index, series)).collect();
    let marks: String = plot
        .marks
        .iter()
        .enumerate()
        .filter_map(|(index, (name, at))| frame.mark(index, name, *at))
        .collect();
    Some(format!(
        r#"<figure><figcaption><b>{title}</b>{keys}</figcaption>
<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}">
{}{curves}{marks}</svg></figure>"#,
        frame.axes(plot),
    ))
}

impl Frame {
    fn axes(&self, plot: &Plot) -> String {
        let mut svg = String::new();
        for (share, label) in self.x.ticks() {
            let (x, y) = (across(share), BOTTOM + 15.0);
            svg += &format!(r#"<line class="grid" x1="{x:.1}" x2="{x:.1}" y1="{TOP}" y2="{BOTTOM}"/>"#);
            svg += &format!("<text x=\"{x:.1}\" y=\"{y}\" text-anchor=\"middle\">{label}</text>\n");
        }
        for (share, label) in self.y.ticks() {
            let (x, y) = (LEFT - 6.0, down(share));
            svg += &format!(r#"<line class="grid" x1="{LEFT}" x2="{RIGHT}" y1="{y:.1}" y2="{y:.1}"/>"#);
            svg += &format!("<text x=\"{x}\" y=\"{:.1}\" text-anchor=\"end\">{label}</text>\n", y + 4.0);
        }
        let label = |transform: String, words: &str| {
            format!(
                "<text class=\"label\" transform=\"{transform}\" text-anchor=\"middle\">{}</text>\n",
                text(words)
            )
        };
        svg += &label(format!("translate({} {})", across(0.5), HEIGHT - 6.0), &plot.x.label);
        svg + &label(format!("translate(12 {}) rotate(-90)", down(0.5)), &plot.y.label)
    }

    /// The line breaks at a point that cannot be shown.
    fn curve(&self, index: usize, series: &Series) -> String {
        let (mut path, mut dots, mut drawing) = (String::new(), String::new(), false);
        for &(x, y) in &series.points {
            let point = self.x.share(x).map(across).zip(self.y.share(y).map(down));
            if let Some((x, y)) = point {
                path += &format!("{}{x:.1} {y:.1}", if drawing { 'L' } else { 'M' });
                if series.points.len() <= MOST_DOTS {
                    dots += &format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="2.5"/>"#);
                }
            }
            drawing = point.is_some();
        }
        format!("<g class=\"series-{}\"><path d=\"{path}\"/>{dots}</g>\n", index % LOOKS)
    }

    /// Each mark's name has a row of its own, so that close ones stay readable.
    fn mark(&self, index: usize, name: &str, at: f64) -> Option<String> {
        let share = self.x.share(at)?;
        let (x, y) = (across(share), TOP + 14.0 * (index + 1) as f64);
        let (anchor, shift) = if share > 0.5 { ("end", -4) } else { ("start", 4) };
        let line = format!(r#"<line x1="{x:.1}" x2="{x:.1}" y1="{TOP}" y2="{BOTTOM}"/>"#);
        let name =
            format!(r#"<text x="{x:.1}" y="{y}" dx="{shift}" text-anchor="{anchor}">{}</text>"#, text(name));
        Some(format!("<g class=\"mark\">{line}{name}</g>\n"))
    }
}
