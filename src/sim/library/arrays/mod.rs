pub struct Arrays;

impl super::Library for Arrays {}
