//! What comments cover.
