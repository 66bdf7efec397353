//! Precompiled prefixes: what the jobs include first, which of that is worth compiling once, and the results.

mod head;
mod plan;
mod scan;
mod store;

pub(crate) use head::{Head, Item};
pub(crate) use plan::{Candidate, Plan};
pub(crate) use scan::Scanner;
pub(crate) use store::{Prefix, Store};
