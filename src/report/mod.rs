//! Output formats, one a file. They only render.
