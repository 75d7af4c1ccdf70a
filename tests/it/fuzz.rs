//! Seeded mutations of the fixtures, from source to findings: none may crash or hang the linter.

use assert_cmd::cargo::cargo_bin_cmd;
use regex::Regex;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

/// How many mutants one process lints.
const BATCH: u64 = 8;
const PATIENCE: Duration = Duration::from_secs(120);
const FLOATS: [&str; 8] = ["0.0", "-1.0", "1e308", "1e-320", "(0.0 / 0.0)", "1e999", "1e9", "0"];
const INTEGERS: [&str; 7] = ["0", "1", "-1", "2", "1000000", "9223372036854775807", "0.5"];
const OPERATORS: [&str; 6] = ["+", "-", "*", "/", "%", "<<"];

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((bits ^ (bits >> 31)) % bound.max(1) as u64) as usize
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }
}

struct Fuzzer {
    extension: &'static str,
    originals: Vec<String>,
    /// What a mutation replaces, and with what. With nothing listed, another match in the same file.
    mutations: Vec<(Regex, &'static [&'static str])>,
}

impl Fuzzer {
    fn new(extension: &'static str) -> Self {
        let fixtures = ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures"));
        let mut paths: Vec<_> = fixtures.map(|entry| entry.unwrap().into_path()).collect();
        paths.retain(|path| path.extension().is_some_and(|own| own == extension));
        paths.sort();
        let originals: Vec<_> = paths.iter().filter_map(|path| std::fs::read_to_string(path).ok()).collect();
        assert!(!originals.is_empty());
        // Most mutations keep the syntax, so that the mutant gets as far as a run and its probes.
        let mutations: [(&str, &[&str]); 9] = [
            (r"\b\d+\.\d+\b", &FLOATS),
            (r"\b\d+\.\d+\b", &[]),
            (r"\b\d+\b", &INTEGERS),
            (r"[-+*/]", &OPERATORS),
            (r"\b[a-z_]\w*\b", &[]),
            (r"\.[a-z_]\w*", &[]),
            (r"\([^()\n]*\)|\[[^\[\]\n]*\]", &[]),
            (r"(?m)^.*\n", &[]),
            (r"(?s).", &["", "(", "]", "\"", "\\", "\r", "\t", "\0", "θ", "\u{feff}"]),
        ];
        let mutations = mutations.map(|(pattern, texts)| (Regex::new(pattern).unwrap(), texts)).into();
        Self { extension, originals, mutations }
    }

    fn mutant(&self, seed: u64) -> String {
        let mut random = Random(seed);
        let mut text = random.pick(&self.originals).unwrap().clone();
        for _ in 0..=random.below(3) {
            let (pattern, texts) = random.pick(&self.mutations).unwrap();
            let places: Vec<Range<usize>> = pattern.find_iter(&text).map(|found| found.range()).collect();
            if let (Some(place), Some(other)) = (random.pick(&places), random.pick(&places)) {
                let new = random.pick(texts).copied().unwrap_or(&text[other.clone()]).to_owned();
                text.replace_range(place.clone(), &new);
            }
        }
        text
    }

    /// Lints one batch. If that fails, its folder is kept and named in the result.
    fn failure(&self, batch: u64) -> Option<String> {
        let folder = tempfile::Builder::new().prefix("physlint-fuzz").tempdir().unwrap();
        for seed in (0..BATCH).map(|index| batch.wrapping_mul(BATCH).wrapping_add(index)) {
            let name = format!("mutant{seed}.{}", self.extension);
            std::fs::write(folder.path().join(name), self.mutant(seed)).unwrap();
        }
        let mut command = cargo_bin_cmd!("physlint");
        let output = command.current_dir(folder.path()).arg(".").timeout(PATIENCE).output().unwrap();
        if matches!(output.status.code(), Some(0 | 1)) {
            return None;
        }
        let errors = String::from_utf8_lossy(&output.stderr);
        Some(format!("{} in {}\n{errors}", output.status, folder.keep().display()))
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

fn campaign(extension: &'static str) {
    let (fuzzer, first) = (Fuzzer::new(extension), setting("FUZZ_SEED", 1));
    let end = Instant::now() + Duration::from_secs(setting("FUZZ_SECONDS", 600));
    let batches = (first..).take_while(|_| Instant::now() < end);
    let failed: Vec<bool> = batches
        .map(|batch| fuzzer.failure(batch).inspect(|failure| eprintln!("batch {batch}: {failure}")).is_some())
        .collect();
    eprintln!("{} mutants of .{extension} files, from batch {first}", failed.len() as u64 * BATCH);
    assert!(!failed.contains(&true), "some batches failed");
}

#[test]
fn a_few_mutants_are_linted_without_a_crash() {
    for extension in ["py", "rs"] {
        assert_eq!(Fuzzer::new(extension).failure(0), None);
    }
}

#[test]
#[ignore = "runs for FUZZ_SECONDS, ten minutes by default"]
fn python_campaign() {
    campaign("py");
}

#[test]
#[ignore = "runs for FUZZ_SECONDS, ten minutes by default"]
fn rust_campaign() {
    campaign("rs");
}
