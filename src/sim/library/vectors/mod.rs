pub struct Vectors;

impl super::Library for Vectors {}
