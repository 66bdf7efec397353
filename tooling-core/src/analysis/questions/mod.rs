//! The questions that checks ask of a model. Each answers with witnesses, with a proof, or with a reason.
#![allow(missing_docs, reason = "only the built-in checks use these, and they carry no promise")]

mod aliases;
mod alignment;
mod barriers;
mod blanks;
mod bounds;
mod counts;
mod coverage;
mod deadlocks;
mod extremes;
mod garbage;
mod leaks;
mod lengths;
mod members;
mod nulls;
mod overflow;
mod performance;
mod preconditions;
mod races;
mod rules;
mod shifts;
mod spaces;
mod streams;
mod strides;
mod sums;
mod tails;
mod unset;
mod zeros;

pub use super::simulate::StallCause;
pub use aliases::AliasedArrays;
pub use alignment::Misalignment;
pub use barriers::{Split, SplitCause};
pub use blanks::{Blank, BlankSource, BlankUse};
pub use bounds::{CopyOverrun, Limit, StrayAccess};
pub use coverage::Uncovered;
pub use deadlocks::Deadlock;
pub use extremes::{EmptyInput, OversizedGrid};
pub use garbage::{CollectiveFault, Misuse, UnwrittenRead};
pub use members::{ForgottenMember, forgotten_members};
pub use nulls::{NullCause, NullUse};
pub use overflow::{Fate, Overflow};
pub(super) use performance::Traffic;
pub use performance::{BankConflict, Contention, Scatter, SpilledArray, Swizzle, Uncoalesced};
pub use preconditions::BrokenPrecondition;
pub use races::{DataRace, Lacks, Party};
pub use rules::Breach;
pub use shifts::WideShift;
pub use spaces::Misplaced;
pub use streams::{CaptureBreach, Clash, StreamRace};
pub use strides::{StrideFault, StrideMistake};
pub use sums::{LostSum, UnevenHalving};
pub use unset::UnsetUse;
pub use zeros::{Zero, ZeroCause};

use super::kernel::KernelModel;
use super::program::{Program, Term};
use super::witness::Witnessed;
use crate::base::confidence::Confidence;
use crate::syntax::ast::{Kind, Node};
use std::hash::{BuildHasher, Hash};

/// The most launches of one kernel in which the same fault is sought in vain.
const MAX_FAILED_SEARCHES: usize = 3;

impl<'u> KernelModel<'_, 'u> {
    /// Searches for a fault, unless earlier launches of the kernel have shown it or have failed to often enough.
    fn search_unless_settled<T: Witnessed<'u>>(&self, fault: impl Hash, search: impl FnOnce() -> Vec<T>) -> Vec<T> {
        let key = rustc_hash::FxBuildHasher.hash_one((self.kernel.pattern(), fault));
        let earlier = &self.program.unit.analyses().searches;
        let (searches, was_found) = earlier.borrow().get(&key).copied().unwrap_or_default();
        if was_found || searches == MAX_FAILED_SEARCHES {
            return Vec::new();
        }
        let (found, is_shown) = (search(), |fault: &T| fault.witness().confidence > Confidence::Low);
        earlier.borrow_mut().insert(key, (searches + 1, found.iter().any(is_shown)));
        found
    }
}

/// The name that an access gives its memory, such as `tile` in `tile[y][x]`.
pub(super) fn buffer_name(access: Node<'_>) -> Option<String> {
    let is_buffer = |node: &Node<'_>| {
        matches!(node.kind(), Kind::DeclRef | Kind::Member) && (node.ty().is_pointer() || node.ty().is_array())
    };
    access.descendants().find(is_buffer).map(Node::name).filter(|name| !name.is_empty())
}

/// The integer inputs that some terms depend on.
fn integer_inputs(program: &Program<'_>, terms: impl IntoIterator<Item = Term>) -> Vec<Term> {
    let mut inputs = program.inputs_of(terms);
    inputs.retain(|input| program.terms.sort(*input).is_integer());
    inputs
}
