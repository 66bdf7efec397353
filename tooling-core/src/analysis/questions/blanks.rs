//! Is device memory used as the allocator left it?
//!
//! A buffer is *blank* from its allocation until any call or launch is given it, or it is handed over. After
//! `cudaMalloc(&sums, n)`, the kernel `sums[i] += x` adds to whatever was there.

use super::buffer_name;
use crate::analysis::host::HostModel;
use crate::analysis::kernel::KernelModel;
use crate::analysis::program::{
    AccessKind, Action, Event, EventId, Influence, ObjectId, ObjectKind, Program, Site, Term,
};
use crate::analysis::witness::Witness;
use crate::base::confidence::Confidence;
use crate::ir::Sort;
use crate::syntax::ast::{Kind, Node};
use gpu_model::effects::Effect;
use gpu_model::effects::api::Allocator;
use rustc_hash::FxHashSet;

pub enum BlankUse<'u> {
    Read,
    Update,
    /// The threads that take this way out leave their elements blank, though they write another output.
    LeftOut(Node<'u>),
}

pub struct Blank<'u> {
    pub site: Site<'u>,
    pub name: String,
    pub usage: BlankUse<'u>,
    pub allocation: Node<'u>,
    pub witness: Witness<'u>,
}

/// A call of the host that reads blank memory.
pub struct BlankSource<'u> {
    pub site: Site<'u>,
    pub pointer: Node<'u>,
    pub allocation: Node<'u>,
    /// A call of CUB that was given the memory, and only asked for a size.
    pub query: Option<Node<'u>>,
}

impl<'u> Program<'u> {
    fn names_object(&self, terms: &[Term], object: ObjectId) -> bool {
        self.below(terms.iter().copied(), |term| self.terms.is_input(term))
            .into_iter()
            .any(|term| self.object_at(term) == Some(object))
    }

    fn may_write(&self, event: &Event<'u>, object: ObjectId) -> bool {
        match &event.action {
            Action::Launch(launch) => {
                launch.kernel.is_none() || launch.functor.is_some() || self.names_object(&launch.arguments, object)
            }
            Action::Call(call) if call.is_size_query() || matches!(call.effect(), Some(Effect::Tensor(_))) => false,
            Action::Call(call) => self.names_object(&call.arguments, object),
            Action::Access(access) => self.names_object(&[access.address], object),
            _ => false,
        }
    }

    /// Where an object is made, if it is still blank at an event in every iteration of the loops around that.
    fn blank_since(&self, object: ObjectId, at: usize) -> Option<Node<'u>> {
        let site = self.events[at].site;
        let end = self.loops_around(site).last().map_or(at, |id| self.loop_at(id).events.end);
        let (first, made) = match self.object(object).kind {
            ObjectKind::Allocation(Allocator::Device, made) => {
                let allocates = |event: &Event<'u>| matches!(&event.action, Action::Call(call) if matches!(call.effect(), Some(Effect::Allocate(_))) && self.object_at(call.result) == Some(object));
                (self.events[..at].iter().rposition(allocates)? + 1, made.node)
            }
            ObjectKind::TensorData { tensor, .. } => {
                // Each element type that the tensor is read as has an object of its own.
                let is_twin = |other: &&crate::analysis::program::Object<'u>| matches!(other.kind, ObjectKind::TensorData { tensor: own, .. } if own == tensor);
                let takes_data = |event: &&Event<'u>| matches!(&event.action, Action::Call(call) if call.this == Some(tensor) && self.object_at(call.result) != Some(object));
                if self.objects.iter().filter(is_twin).count() > 1
                    && self.events[..end]
                        .iter()
                        .filter(takes_data)
                        .any(|event| !self.exclude_each_other(event.site.path, site.path))
                {
                    return None;
                }
                (0, self.tensor(tensor).filter(|made| made.blank_until > end)?.node)
            }
            _ => return None,
        };
        let mut others = (first..end).filter(|index| *index != at).map(|index| &self.events[index]);
        let is_written =
            others.any(|event| !self.exclude_each_other(event.site.path, site.path) && self.may_write(event, object));
        (!is_written && self.handed_over.get(&object).is_none_or(|since| *since > end)).then_some(made)
    }
}

impl<'u> KernelModel<'_, 'u> {
    pub fn blanks(&self) -> Vec<Blank<'u>> {
        let program = self.program;
        let is_own = |event: &Event<'u>| {
            matches!(&event.action, Action::Launch(launch) if launch.kernel == Some(self.kernel))
                && self.site.is_some_and(|site| {
                    (site.node, site.frame, site.path) == (event.site.node, event.site.frame, event.site.path)
                })
        };
        let Some(at) = program.events[..self.start.events].iter().position(is_own).filter(|_| program.gaps.is_empty())
        else {
            return Vec::new();
        };
        let mut seen = FxHashSet::default();
        let objects = self
            .accesses()
            .filter_map(|(.., access)| program.object_of(access.address))
            .filter(|object| seen.insert(*object));
        let blank = objects.filter_map(|object| Some((object, program.blank_since(object, at)?)));
        blank
            .filter_map(|(object, allocation)| {
                self.first_use(object, allocation).or_else(|| self.left_out(object, allocation))
            })
            .collect()
    }

    fn may_reach(&self, address: Term, object: ObjectId) -> bool {
        self.program.roots(address).into_iter().any(|root| self.program.object_at(root) == Some(object))
    }

    fn first_use(&self, object: ObjectId, allocation: Node<'u>) -> Option<Blank<'u>> {
        let program = self.program;
        let (id, site, access) = self.accesses().find(|(.., access)| self.may_reach(access.address, object))?;
        let is_written_before = self.events().any(|(other, event)| match event.action {
            Action::Escape { address, .. } => self.may_reach(address, object),
            Action::Access(write) if write.replaces && self.may_reach(write.address, object) => {
                // Another thread may have been faster, unless each writes only what it has read.
                other <= id || write.address != access.address
            }
            _ => false,
        });
        // A flag, or a value in memory, may say whether the buffer holds anything yet.
        let is_flag = |test: Term| {
            let influence = self.influence(test);
            influence.has(Influence::DATA | Influence::LOST)
                || !influence.has(Influence::THREAD | Influence::BLOCK) && program.terms.within(test).is_none()
        };
        if is_written_before
            || program.object_of(access.address) != Some(object)
            || program.terms.conjuncts(program.condition(site.path)).into_iter().any(is_flag)
                && access.kind != AccessKind::Atomic
        {
            return None;
        }
        let run = self.runs().all.iter().find(|run| run.reaches(id))?;
        let is_updated = |(_, _, other): (EventId, Site<'u>, &crate::analysis::program::Access)| {
            other.address == access.address && other.kind == AccessKind::Update
        };
        let usage = if access.kind != AccessKind::Read || self.accesses().any(is_updated) {
            BlankUse::Update
        } else {
            BlankUse::Read
        };
        let mut witness = self.witness_of_run(run, &[id]);
        // A benchmark may not care what it computes on.
        if !self.result_may_be_used() {
            witness.confidence = Confidence::Low;
        }
        Some(Blank { site, name: buffer_name(site.node)?, usage, allocation, witness })
    }

    /// Whether anything that the kernel writes may be looked at: it is not the function's own, or a later call reads it.
    fn result_may_be_used(&self) -> bool {
        let program = self.program;
        self.accesses().filter(|(.., access)| access.kind.writes()).any(|(.., access)| {
            let Some(object) = program.object_of(access.address) else { return true };
            let reads = |event: &Event<'u>| matches!(&event.action, Action::Call(call) if call.buffers.iter().any(|buffer| buffer.reads && program.object_of(buffer.address) == Some(object)));
            match program.object(object).kind {
                ObjectKind::Allocation(Allocator::Device, _) => program.handed_over.contains_key(&object) || program.events.iter().any(reads),
                kind => !kind.is_shared() && !matches!(kind, ObjectKind::LocalArray(_)),
            }
        })
    }

    /// An output of numbers that is written on both sides of a test of data shows that each thread owes a result. One of
    /// integers may be a flag that says which elements are valid.
    fn left_out(&self, object: ObjectId, allocation: Node<'u>) -> Option<Blank<'u>> {
        let (program, terms) = (self.program, &self.program.terms);
        let writes: Vec<_> = self.accesses().filter(|(.., access)| access.kind.writes()).collect();
        let (own, others): (Vec<_>, Vec<_>) =
            writes.into_iter().partition(|(.., access)| self.may_reach(access.address, object));
        let &(id, site, _) = own.first().filter(|(.., access)| !self.influence(access.address).has(Influence::DATA))?;
        let on_all_paths = |test: Term| own.iter().all(|(_, other, _)| program.decided(other.path, test) == Some(true));
        let branch = program
            .tests(site.path)
            .find(|path| self.influence(path.test).has(Influence::DATA) && on_all_paths(path.test))?;
        let on_side = |holds: bool| {
            others.iter().filter(move |(_, other, access)| {
                program.decided(other.path, branch.test) == Some(holds)
                    && program.is_global_memory(program.root(access.address).unwrap_or(access.address))
            })
        };
        let is_number = |value: Option<Term>| value.is_some_and(|value| terms.sort(value) == Sort::Float);
        let is_owed = on_side(false).all(|(.., skipped)| is_number(skipped.value))
            && on_side(false).any(|(.., skipped)| on_side(true).any(|(.., usual)| usual.address == skipped.address));
        let statement = branch.decision.filter(|_| is_owed && self.result_may_be_used())?.statement;
        let exit = statement.descendants().find(|node| node.kind() == Kind::Return)?;
        let mut witness = self.witness_of_run(self.runs().all.first()?, &[id]);
        witness.confidence = witness.confidence.min(Confidence::Medium);
        Some(Blank { site, name: buffer_name(site.node)?, usage: BlankUse::LeftOut(exit), allocation, witness })
    }
}

impl<'u> HostModel<'_, 'u> {
    /// The blank buffers that a library computes on, or that the host fetches after it only asked CUB for a size.
    pub fn blank_sources(&self) -> Vec<BlankSource<'u>> {
        let (program, mut found) = (self.program, Vec::new());
        for (at, event) in self.events().iter().enumerate().filter(|_| program.gaps.is_empty()) {
            let Action::Call(call) = &event.action else { continue };
            for buffer in call.buffers.iter().filter(|buffer| buffer.reads) {
                let Some(object) = program.object_of(buffer.address) else { continue };
                let asks = |other: &&Event<'u>| matches!(&other.action, Action::Call(query) if query.is_size_query() && program.names_object(&query.arguments, object));
                let query = self.events()[..at].iter().find(asks).map(|other| other.site.node);
                if (query.is_some() || buffer.writes)
                    && let Some(allocation) = program.blank_since(object, at)
                {
                    found.push(BlankSource {
                        site: event.site,
                        pointer: call.written(event.site.node, buffer.position),
                        allocation,
                        query,
                    });
                }
            }
        }
        found
    }
}
