//! The built-in checks of gpu-tidy.

mod audit;

pub use audit::{audit, html};
use tooling_core::Check;

/// Every built-in check, for [`Tool::checks`](tooling_core::Tool::checks).
pub fn all() -> Vec<Box<dyn Check>> {
    vec![]
}
