//! Finding inputs: the value of a term for chosen inputs, and a search for inputs that meet conditions.
#![allow(missing_docs, reason = "only the built-in checks use these, and they carry no promise")]

mod evaluation;
mod goals;
mod shortcuts;

pub use evaluation::{Evaluation, Inputs, Taint, mix};
pub(super) use evaluation::{SHARED_SPACING_BITS, first_false};
pub use goals::Goal;
