//! Which jobs are analysed together, so that launches, sizes and tests reach kernels in other files.
//!
//! Each job is first analysed alone, and lists its [`Symbols`]. A function that passes something it knows to GPU work in
//! another job is then analysed again, with the jobs of its callees parsed beside its own. That result takes the place of
//! its own first one and of its callees'. A call that is not followed is recorded, so that the callee is still judged by
//! all the arguments that it accepts.

mod index;
mod mentions;
mod plan;
mod relatives;

pub(crate) use index::Index;
pub(crate) use plan::Group;
pub(crate) use relatives::{Relatives, Search, Searched};

use crate::analysis::Symbols;
use crate::engine::run::Work;
use std::sync::Arc;

/// A job whose symbols are known.
pub(crate) struct Member {
    pub(crate) work: Work,
    /// Those of its prefixes, and its own.
    pub(crate) symbols: Vec<Arc<Symbols>>,
    /// It has no compile error.
    pub(crate) is_sound: bool,
}
