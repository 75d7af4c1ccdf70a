pub struct Rust;

impl super::Library for Rust {}
