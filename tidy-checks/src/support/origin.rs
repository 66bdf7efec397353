//! Where a pointer's memory comes from, when every path agrees.

use tooling_core::analysis::model::{ObjectKind, Program, Term};
use tooling_core::ast::Node;
use tooling_core::gpu::{Allocator, MemorySpace};

/// The allocator, or `None` for a variable or a vector of the host, and the code that allocates or declares it.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'u> {
    pub(crate) allocator: Option<Allocator>,
    pub(crate) node: Node<'u>,
}

impl<'u> Origin<'u> {
    pub(crate) fn of(program: &Program<'u>, pointer: Term) -> Option<Self> {
        let roots = program.roots(pointer).into_iter().filter(|root| program.terms.value(*root) != Some(0));
        let mut origins = roots.map(|root| Self::of_object(program.object(program.object_at(root)?).kind));
        let first = origins.next()??;
        origins.all(|other| other.is_some_and(|other| other.allocator == first.allocator)).then_some(first)
    }

    fn of_object(kind: ObjectKind<'u>) -> Option<Self> {
        let allocator = match kind {
            ObjectKind::Allocation(allocator, _) => Some(allocator),
            ObjectKind::Local(_) | ObjectKind::Vector { .. } => None,
            ObjectKind::Global(variable) if variable.memory_space() == MemorySpace::Host => None,
            _ => return None,
        };
        Some(Self { allocator, node: kind.node()? })
    }

    /// Whether the device cannot reach the memory.
    pub(crate) fn is_plain_host(self) -> bool {
        matches!(self.allocator, None | Some(Allocator::Malloc | Allocator::New))
    }

    pub(crate) fn is_device(self) -> bool {
        self.allocator == Some(Allocator::Device)
    }
}
