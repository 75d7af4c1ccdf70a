pub struct Python;

impl super::Library for Python {}
