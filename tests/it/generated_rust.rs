//! Seeded Rust programs that mix arithmetic, copies, borrows, loops and iterators.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// In a template `#` is an expression, `@` a place, `?` an index and `$` a statement.
const PLACES: [&str; 8] = ["x", "y", "a[?]", "v[?]", "b.p", "b.q[?]", "t.0", "bodies[?].p"];
const EXPRESSIONS: [&str; 20] = [
    "(# + #)",
    "(# - #)",
    "(# * #)",
    "(# / (2.0 + Real::abs(#)))",
    "(-#)",
    "(# % 0.75)",
    "Real::max(#, #)",
    "Real::clamp(#, -0.5, 1.5)",
    "Real::sqrt(Real::abs(#))",
    "Real::floor(# * 4.0)",
    "Real::mul_add(#, 0.5, #)",
    "blend(#, #)",
    "(if # < # { # } else { # })",
    "(match n % 3 { 0 => #, 1 => #, _ => # })",
    "({ let x: Real = #; x * x - # })",
    "((n % 7) as Real)",
    "(Real::min(# * 9.0, 50.0) as i32 as Real)",
    "v.iter().zip(&a).map(|(p, q)| p * q).sum::<Real>()",
    "bodies.iter().fold(#, |most: Real, body| most.max(body.p))",
    "b.energy()",
];
const STATEMENTS: [&str; 18] = [
    "@ = wrap(#);",
    "{ let change = wrap(#); @ += change; }",
    "{ let change = wrap(#); @ -= change; }",
    "{ let r = &mut @; *r *= 0.5; }",
    "{ let push = #; b.kick(push); }",
    "{ let saved = b; $ b.q = saved.q; }",
    "{ let mut copy = a; copy[?] = wrap(#); x = copy[0] + a[1]; }",
    "bodies[?] = b;",
    "a.swap(?, ?);",
    "v.rotate_left(1);",
    "(x, y) = (wrap(#), wrap(#));",
    "std::mem::swap(&mut x, &mut b.p);",
    "n = n.wrapping_mul(1_664_525).wrapping_add(1_013_904_223) >> 1;",
    "for (p, q) in v.iter_mut().zip(a) { *p = wrap(*p + q * 0.3); }",
    "for body in &mut bodies { body.kick(x); }",
    "v = v.iter().rev().map(|p| wrap(p - y)).collect();",
    "for i in 0..3 { if a[i] > # { continue; } $ $ }",
    "if # > # { $ } else { $ }",
];

const FRAME: &str = "
#[derive(Clone, Copy)]
struct Body { p: Real, q: [Real; 3] }
impl Body {
    fn kick(&mut self, push: Real) { self.q[1] = wrap(self.q[1] + push); self.p += 0.1 * self.q[1]; }
    fn energy(&self) -> Real { self.q.iter().map(|q| 0.5 * q * q).sum() }
}
fn wrap(x: Real) -> Real { x % 3.0 }
fn blend(a: Real, b: Real) -> Real { a + 0.3 * (b - a) }
pub fn NAME() -> Vec<f64> {
    let (mut x, mut y, mut t, mut n) = (0.7, -1.3, (0.2, 1), 12_345_u32);
    let (mut a, mut v) = ([0.1, 0.9, -0.4], vec![1.1, -0.6, 0.3]);
    let mut b = Body { p: 0.45, q: a };
    let mut bodies = vec![b; 3];
    let _: [Real; 4] = [x, y, t.0, v[0]];
    for _ in 0..3 {
        $ $ $ $ $ $ $ $ $ $
    }
    let scalars = [x, y, t.0, b.p, b.energy(), bodies[0].p, bodies[2].energy()];
    scalars.iter().chain(&a).chain(&v).map(|&value| value as f64).collect()
}
";

/// Odd seeds compute in `f32`.
pub fn program(seed: u64) -> String {
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let (real, name) = if seed % 2 == 1 { ("f32", "result_f32") } else { ("f64", "result") };
    let (head, body) = FRAME.split_once("pub fn NAME").unwrap();
    format!("type Real = {real};{head}pub fn {name}{}", expand(body, 4, &mut rng))
}

fn expand(template: &str, depth: u32, rng: &mut TestRng) -> String {
    let mut text = String::new();
    for letter in template.chars() {
        let draw = rng.next_u32() as usize;
        let choice = match letter {
            '?' => (draw % 3).to_string(),
            '#' if depth == 0 && draw.is_multiple_of(4) => format!("{}.{}", draw / 4 % 3, draw / 12 % 100),
            '#' if depth == 0 || draw.is_multiple_of(5) => "@".to_owned(),
            '#' => EXPRESSIONS[draw / 5 % EXPRESSIONS.len()].to_owned(),
            '@' => PLACES[draw % PLACES.len()].to_owned(),
            '$' if depth == 0 => STATEMENTS[0].to_owned(),
            '$' => format!("{}\n", STATEMENTS[draw % STATEMENTS.len()]),
            _ => {
                text.push(letter);
                continue;
            }
        };
        text += &expand(&choice, depth.saturating_sub(1), rng);
    }
    text
}
