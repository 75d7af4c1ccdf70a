//! Tests of the Python lowering.
