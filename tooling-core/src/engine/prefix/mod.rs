//! Precompiled prefixes: what the jobs include first, which of that is worth compiling once, and the results.

mod deferred;
mod early;
mod head;
mod library;
mod plan;
mod store;

pub(crate) use deferred::hide_deferred_functions;
pub(crate) use head::{Assumption, Covered, Head, Item};
pub(crate) use library::NEEDS_TORCHS_BODIES;
pub(crate) use plan::{Candidate, Plan};
pub(crate) use store::{Opened, Prefix, Store};
