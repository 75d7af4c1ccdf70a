pub struct Engines;

impl super::Library for Engines {}
