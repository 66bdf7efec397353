//! The model of a kernel as checks outside this project see it: its launch, its accesses, and rules about those.

use super::kernel::KernelModel;
use super::program::{Access, AccessKind, EventId};
use super::prove::Memory;
use super::questions::{Breach, buffer_name};
use super::simulate::may_be_shared;
use super::verdict::Answer;
use crate::syntax::ast::{Decl, Node};

/// A kernel under one of its launches, with its calls inlined. [`Check::visit_launch`](crate::Check::visit_launch) gets it.
#[derive(Clone, Copy)]
pub struct LaunchedKernel<'m, 'u>(pub(crate) &'m KernelModel<'m, 'u>);

/// One read or write of memory in a kernel. Those of a thread's own variables are not listed.
#[derive(Clone, Copy)]
pub struct MemoryAccess<'m, 'u> {
    kernel: &'m KernelModel<'m, 'u>,
    event: EventId,
    access: &'m Access,
}

impl<'m, 'u> LaunchedKernel<'m, 'u> {
    /// The kernel, the functor of an algorithm, or a device function that nothing calls.
    pub fn function(self) -> Decl<'u> {
        self.0.kernel
    }

    /// Where it is launched. With no launch in the project, all sizes are open.
    pub fn launch(self) -> Option<Node<'u>> {
        self.0.site.map(|site| self.0.program.launch_place(site))
    }

    /// The grid's sizes, as far as they are constants.
    pub fn grid(self) -> [Option<i64>; 3] {
        self.0.launch.grid.map(|extent| self.0.program.terms.value(extent))
    }

    /// The block's sizes, as far as they are constants.
    pub fn block(self) -> [Option<i64>; 3] {
        self.0.launch.block.map(|extent| self.0.program.terms.value(extent))
    }

    /// Its accesses, in program order.
    pub fn accesses(self) -> impl Iterator<Item = MemoryAccess<'m, 'u>> {
        self.0.accesses().map(move |(event, _, access)| MemoryAccess { kernel: self.0, event, access })
    }

    /// Makes it an obligation that a condition holds at some accesses, in every thread and iteration and for all inputs.
    /// Pass the answer to [`Context::faults`](crate::Context::faults).
    ///
    /// The condition is written as those of `Requires` are. It may name the kernel's integer parameters, `threadIdx.x` to
    /// `gridDim.z`, the access's `bytes`, and its `offset` in bytes from the start of its buffer. If it cannot be read,
    /// the kernel is undecided, and the reason says why.
    pub fn require(
        self,
        condition: &str,
        accesses: impl IntoIterator<Item = MemoryAccess<'m, 'u>>,
    ) -> Answer<'u, Breach<'u>> {
        self.0.breaches(condition, accesses.into_iter().map(|access| access.event))
    }
}

impl<'u> MemoryAccess<'_, 'u> {
    /// The expression that makes it.
    pub fn node(self) -> Node<'u> {
        self.kernel.program.event(self.event).site.node
    }

    /// The name of the parameter or the variable that its memory comes from, or else the name that it is written with.
    pub fn buffer(self) -> Option<String> {
        let program = self.kernel.program;
        let variable = program.object_of(self.access.address).and_then(|object| program.object(object).kind.variable());
        let root = program.root(self.access.address);
        let passed =
            self.kernel.named_arguments().find(|(_, argument)| root.is_some() && program.root(*argument) == root);
        let declared = || variable.map(|variable| variable.name().to_owned());
        passed.map(|(name, _)| name).or_else(declared).or_else(|| buffer_name(self.node()))
    }

    /// The memory that it is in. `None` for a thread's own array.
    pub fn memory(self) -> Option<Memory> {
        let (program, address) = (self.kernel.program, self.access.address);
        if may_be_shared(program, address) {
            return Some(Memory::Shared);
        }
        program.roots(address).into_iter().any(|root| program.is_global_memory(root)).then_some(Memory::Global)
    }

    /// Whether it changes memory.
    pub fn is_write(self) -> bool {
        self.access.kind.writes()
    }

    /// Whether it is an atomic operation.
    pub fn is_atomic(self) -> bool {
        self.access.kind == AccessKind::Atomic
    }
}
