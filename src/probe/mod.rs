//! Experiments on a step. They return measurements, and know nothing of wording or severity.
