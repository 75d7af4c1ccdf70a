//! What can be read from a program without running it. Knows nothing of values, rules or output.
