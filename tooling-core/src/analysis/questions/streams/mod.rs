//! Is memory used or released while a stream may still work on it?

mod capture;
mod order;

use crate::analysis::host::HostModel;
use crate::analysis::program::{
    AccessKind, Action, HostCall, Launch, LibraryWork, Linear, ObjectKind, Program, Site, Term,
};
use crate::base::confidence::Confidence;
use crate::ir::Sort;
use crate::syntax::ast::{Decl, Node};
pub use capture::CaptureBreach;
use gpu_model::effects::api::{Allocator, Library};
use gpu_model::effects::{Arg, Effect};
use order::{Order, Stream};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The most unfinished uses of one buffer that are remembered.
const MAX_PENDING: usize = 16;
/// Loops are gone through twice, up to this depth, so that one iteration meets the next.
const MAX_REPEATED_DEPTH: usize = 3;
/// `cudaMemcpyDeviceToDevice`.
const DEVICE_TO_DEVICE: i64 = 3;
/// Parts of the names of calls after which a launched graph may be another than the captured one.
const CHANGES_GRAPHS: [&str; 7] =
    ["SetParams", "Update", "SetEnabled", "GraphCreate", "GraphClone", "ExecDestroy", "DestroyNode"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clash {
    /// The host uses memory that a stream may still be using.
    HostAndStream,
    TwoStreams,
    UseAfterFree,
    DoubleFree,
}

pub struct StreamRace<'u> {
    pub clash: Clash,
    pub earlier: Site<'u>,
    pub later: Site<'u>,
    pub is_write: bool,
    pub confidence: Confidence,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner<'u> {
    Read,
    Write,
    Free,
    /// Whatever a kernel does through its parameter at this position.
    Parameter(Decl<'u>, usize),
}

#[derive(Clone, Copy)]
struct Usage<'u> {
    site: Site<'u>,
    address: Term,
    bytes: Option<Term>,
    manner: Manner<'u>,
    /// The stream and the number of the work, or `None` for the host.
    work: Option<(Stream, usize)>,
}

/// What a kernel does with the memory behind one parameter.
#[derive(Clone, Copy, Default)]
struct Footprint {
    reads: bool,
    writes: bool,
    /// Another parameter says where in the memory it works, or it shares it on purpose through volatile accesses.
    is_partial: bool,
    /// It may share the memory with other kernels, but not with a plain access of the host.
    has_atomics: bool,
}

struct Walk<'p, 'u> {
    program: &'p Program<'u>,
    /// The event that is being gone through.
    position: usize,
    order: Order,
    pending: FxHashMap<Term, Vec<Usage<'u>>>,
    freed: FxHashMap<Term, Site<'u>>,
    /// The plain memory that has been pinned.
    registered: Vec<Term>,
    /// Work is being recorded into a graph, and does not run.
    is_capturing: bool,
    /// What the function's graph does, as long as it has made just one and has not changed it.
    captured: Option<Vec<Usage<'u>>>,
    footprints: FxHashMap<Decl<'u>, Vec<Footprint>>,
    /// A loop is being gone through again, so equal terms may stand for different values.
    is_repeating: bool,
    found: Vec<StreamRace<'u>>,
}

impl<'u> HostModel<'_, 'u> {
    pub fn stream_races(&self) -> Vec<StreamRace<'u>> {
        let mut walk = Walk {
            program: self.program,
            position: 0,
            order: Order::default(),
            pending: FxHashMap::default(),
            freed: FxHashMap::default(),
            registered: Vec::new(),
            is_capturing: false,
            captured: Some(Vec::new()),
            footprints: FxHashMap::default(),
            is_repeating: false,
            found: Vec::new(),
        };
        walk.events(0..self.events().len(), 0);
        walk.found
    }
}

/// Whether nothing looks at a call's result.
fn is_dropped(call: Node<'_>) -> bool {
    call.is_discarded()
        || call.parent().is_some_and(|cast| cast.kind().is_expression() && cast.ty().is_void() && cast.uncast() == call)
}

fn footprints(kernel: Decl<'_>) -> Vec<Footprint> {
    let mut program = Program::new(kernel.unit());
    let launch = program.unknown_launch(kernel);
    let (arguments, _) = program.add_kernel(kernel, &launch);
    let mut footprints = vec![Footprint::default(); arguments.len()];
    for event in &program.events {
        let Action::Access(access) = &event.action else { continue };
        let root = program.root(access.address);
        let Some(position) = arguments.iter().position(|argument| Some(*argument) == root) else { continue };
        let is_shifted = Linear::of(&program, access.address).0.keys().any(|product| {
            product.iter().any(|factor| arguments.contains(factor) && Some(*factor) != root)
                && !product.iter().any(|factor| program.terms.varies(*factor))
        });
        let footprint = &mut footprints[position];
        footprint.reads |= access.kind != AccessKind::Write;
        footprint.writes |= access.kind.writes();
        footprint.is_partial |= is_shifted || access.is_volatile;
        footprint.has_atomics |= access.kind == AccessKind::Atomic;
    }
    footprints
}

impl<'u> Walk<'_, 'u> {
    fn events(&mut self, range: Range<usize>, depth: usize) {
        let (program, mut index) = (self.program, range.start);
        while index < range.end {
            let (site, action) = (program.events[index].site, &program.events[index].action);
            self.position = index;
            index += 1;
            match action {
                Action::Loop(id) => {
                    let body = program.loop_at(*id).events.clone();
                    self.events(body.clone(), depth + 1);
                    if depth < MAX_REPEATED_DEPTH && program.loop_at(*id).repeats.is_some() {
                        let outer = std::mem::replace(&mut self.is_repeating, true);
                        self.events(body.clone(), depth + 1);
                        self.is_repeating = outer;
                    }
                    index = body.end;
                }
                Action::Access(access) if !site.node.ty().is_volatile() => {
                    let manner = if access.kind.writes() { Manner::Write } else { Manner::Read };
                    self.add(Usage { site, address: access.address, bytes: Some(access.bytes), manner, work: None });
                }
                Action::Launch(launch) => self.launch(site, launch),
                Action::Call(call) => self.call(site, call),
                _ => {}
            }
        }
    }

    fn launch(&mut self, site: Site<'u>, launch: &Launch<'u>) {
        let stream = Stream::of(self.program, Some(launch.stream));
        let work = Some((stream, self.order.issue(stream)));
        let Some(kernel) = launch.kernel else { return };
        for (position, &address) in launch.arguments.iter().enumerate() {
            if self.program.terms.sort(address) == Sort::Pointer {
                self.add(Usage { site, address, bytes: None, manner: Manner::Parameter(kernel, position), work });
            }
        }
    }

    fn call(&mut self, site: Site<'u>, call: &HostCall<'u>) {
        let (named, event) = (call.argument(Arg::Stream), call.argument(Arg::Event));
        let stream = Stream::of(self.program, named);
        if CHANGES_GRAPHS.iter().any(|word| call.name().contains(word)) {
            self.captured = None;
        }
        match (call.effect(), event) {
            (Some(Effect::Copy | Effect::Fill), _) => {
                let work = Some((stream, self.order.issue(stream)));
                self.transfer(site, call, work);
                if self.makes_host_wait(call) {
                    self.order.wait_for_stream(stream);
                }
            }
            _ if let Some(LibraryWork { stream, waits }) = call.work => {
                let stream = stream.map_or(Stream::Unknown, |stream| Stream::of(self.program, Some(stream)));
                let work = Some((stream, self.order.issue(stream)));
                self.transfer(site, call, work);
                if waits {
                    self.order.wait_for_stream(stream);
                }
            }
            (Some(Effect::Register), _) => {
                self.registered.extend(call.argument(Arg::Target).and_then(|address| self.program.root(address)))
            }
            (Some(effect @ (Effect::BeginCapture | Effect::EndCapture)), _) => {
                self.is_capturing = effect == Effect::BeginCapture;
                self.captured.take_if(|earlier| self.is_capturing && !earlier.is_empty());
            }
            (Some(Effect::RunGraph), _) => {
                self.order.issue_after_all(stream);
                self.replay_captured(site, call);
                // A graph's launch allocates its memory again, at the same address.
                self.freed.retain(|root, _| self.program.object_at(*root).is_some());
            }
            (Some(Effect::Poll), _) if is_dropped(site.node) => {}
            (Some(Effect::ReadBack), _) => self.order.wait_for_stream(Stream::Unknown),
            (Some(Effect::Touch | Effect::Algorithm(_)), _) => self.transfer(site, call, None),
            (Some(Effect::Free(allocator)), _) => self.free(site, call, allocator),
            (Some(Effect::RecordEvent), Some(event)) => self.order.record(event, stream),
            (Some(Effect::WaitForEvent), Some(event)) if site.within.is_none() && self.was_never_recorded(event) => {}
            (Some(Effect::WaitForEvent), Some(event)) => self.order.wait_for_event(event, Some(stream)),
            (Some(Effect::Synchronize | Effect::Poll), Some(event)) => self.order.wait_for_event(event, None),
            (Some(Effect::Synchronize | Effect::Poll), None) if named.is_some() => self.order.wait_for_stream(stream),
            (Some(Effect::Synchronize), None) => self.order.wait_for_stream(Stream::Unknown),
            (None, _) if self.may_wait(call) => {
                self.order.wait_for_stream(Stream::Unknown);
                // It may launch a graph.
                self.freed.retain(|root, _| self.program.object_at(*root).is_some());
            }
            _ => {}
        }
    }

    /// A wait for an event that has only been created waits for nothing.
    fn was_never_recorded(&self, event: Term) -> bool {
        let is_own = |event| {
            self.program
                .object_at(event)
                .is_some_and(|own| self.program.handed_over.get(&own).is_none_or(|since| *since > self.position))
        };
        is_own(event) && self.order.recorded().all(|other| other != event && self.program.object_at(other).is_some())
    }

    /// Reports a graph that uses memory which was freed after its capture.
    fn replay_captured(&mut self, site: Site<'u>, launch: &HostCall<'u>) -> Option<()> {
        let program = self.program;
        (!program.terms.is_given(*launch.arguments.first()?)).then_some(())?;
        let captured = self.captured.as_ref()?;
        let (usage, free) = captured.iter().find_map(|usage| {
            let root = program.root(usage.address)?;
            let is_the_graphs = captured.iter().any(|other| other.manner == Manner::Free && other.address == root);
            let is_certain = |free: &&Site<'u>| program.common_ancestor(free.path, site.path) == free.path;
            Some((*usage, *self.freed.get(&root).filter(|free| !is_the_graphs && is_certain(free))?))
        })?;
        self.captured = None;
        self.report(Clash::UseAfterFree, free, Usage { site, ..usage }, Confidence::High);
        Some(())
    }

    /// Whether a call that is not followed may wait for the device. One that takes a status only looks at that.
    fn may_wait(&self, call: &HostCall<'u>) -> bool {
        let takes_status = |callee: Decl<'u>| callee.parameters().any(|parameter| parameter.ty().is_enum());
        let name = call.name().to_lowercase();
        match call.callee {
            _ if ["sync", "wait"].iter().any(|word| name.replace("async", "").contains(word)) => true,
            Some(callee) if callee.api().is_some_and(|api| api.library == Library::THRUST) => true,
            Some(callee) if callee.api().is_some() => {
                ["graph", "callback", "hostfunc", "reset"].iter().any(|word| name.contains(word))
            }
            Some(callee) => !takes_status(callee) && callee.definition().is_none(),
            None => true,
        }
    }

    /// Whether a copy or a fill is over when its call returns, as NVIDIA's "API synchronization behavior" has it.
    fn makes_host_wait(&self, call: &HostCall<'u>) -> bool {
        let allocator = |buffer: &crate::analysis::program::Buffer| {
            self.program.root(buffer.address).and_then(|root| self.allocator_of(root))
        };
        let is_within_device = call.argument(Arg::Direction).and_then(|direction| self.program.terms.value(direction))
            == Some(DEVICE_TO_DEVICE)
            || call.name().contains("DtoD");
        match call.effect() {
            _ if call.name().contains("Async") => false,
            Some(Effect::Fill) => {
                call.buffers.is_empty()
                    || call
                        .buffers
                        .iter()
                        .any(|buffer| matches!(allocator(buffer), Some(Allocator::Pinned | Allocator::Managed)))
            }
            _ => !is_within_device || call.argument(Arg::Stream).is_some(),
        }
    }

    fn allocator_of(&self, root: Term) -> Option<Allocator> {
        match self.program.object(self.program.object_at(root)?).kind {
            _ if self.registered.contains(&root) => Some(Allocator::Pinned),
            ObjectKind::Allocation(allocator, _) => Some(allocator),
            _ => None,
        }
    }

    fn transfer(&mut self, site: Site<'u>, call: &HostCall<'u>, work: Option<(Stream, usize)>) {
        for buffer in &call.buffers {
            let manner = if buffer.writes { Manner::Write } else { Manner::Read };
            self.add(Usage { site, address: buffer.address, bytes: buffer.bytes, manner, work });
        }
    }

    fn free(&mut self, site: Site<'u>, call: &HostCall<'u>, allocator: Allocator) {
        if !allocator.is_gpus() {
            return;
        }
        let Some(address) = call.argument(Arg::Target) else { return };
        let stream = call.argument(Arg::Stream).map(|named| Stream::of(self.program, Some(named)));
        // A free that names no stream waits for the whole device, unless the memory is from a stream's pool.
        let made = self.program.object_of(address).and_then(|object| self.program.object(object).kind.node());
        let is_of_pool = made
            .and_then(crate::syntax::ast::Call::cast)
            .and_then(|made| made.callee()?.effect())
            .is_some_and(|row| row.position(Arg::Stream).is_some());
        if stream.is_none() && !is_of_pool {
            self.order.wait_for_stream(Stream::Unknown);
        }
        let work = stream.map(|stream| (stream, self.order.issue(stream)));
        self.add(Usage { site, address, bytes: None, manner: Manner::Free, work });
        if self.program.terms.value(address).is_none() && self.program.roots(address) == [address] {
            self.freed.insert(address, site);
        }
    }

    fn footprint(&mut self, manner: Manner<'u>) -> Footprint {
        match manner {
            Manner::Parameter(kernel, position) => {
                let all = self.footprints.entry(kernel).or_insert_with(|| footprints(kernel));
                all.get(position).copied().unwrap_or_default()
            }
            _ => Footprint { reads: manner == Manner::Read, writes: manner != Manner::Read, ..Footprint::default() },
        }
    }

    fn add(&mut self, usage: Usage<'u>) {
        let program = self.program;
        if self.is_capturing && usage.work.is_some() {
            return self.captured.iter_mut().for_each(|captured| captured.push(usage));
        }
        let Some(root) = program.root(usage.address) else { return };
        if let Some(&free) = self.freed.get(&root) {
            // The free must lie on every way here, and so must not be one of an earlier iteration.
            let is_certain = !self.is_repeating && program.common_ancestor(free.path, usage.site.path) == free.path;
            if is_certain {
                let clash = if usage.manner == Manner::Free { Clash::DoubleFree } else { Clash::UseAfterFree };
                self.report(clash, free, usage, Confidence::High);
            }
        }
        let mut pending = self.pending.remove(&root).unwrap_or_default();
        let is_done = |order: &Order, earlier: &Usage<'u>, observer| {
            earlier.work.is_none_or(|(stream, number)| order.is_done(stream, number, observer))
        };
        pending.retain(|earlier| !is_done(&self.order, earlier, None));
        let observer = usage.work.map(|(stream, _)| stream);
        for earlier in pending.iter().rev() {
            if !is_done(&self.order, earlier, observer) && self.clashes(root, earlier, &usage) {
                let is_given = [earlier, &usage].iter().any(|usage| matches!(usage.work, Some((Stream::Given(_), _))));
                let (clash, confidence) = match observer {
                    Some(_) if is_given => (Clash::TwoStreams, Confidence::Medium),
                    Some(_) => (Clash::TwoStreams, Confidence::High),
                    None => (Clash::HostAndStream, Confidence::High),
                };
                self.report(clash, earlier.site, usage, confidence);
                // One missing wait is one finding.
                return;
            }
        }
        if usage.work.is_some() {
            pending.drain(..pending.len().saturating_sub(MAX_PENDING));
            pending.push(usage);
        }
        self.pending.insert(root, pending);
    }

    fn report(&mut self, clash: Clash, earlier: Site<'u>, later: Usage<'u>, confidence: Confidence) {
        let is_write = self.footprint(later.manner).writes;
        self.found.push(StreamRace { clash, earlier, later: later.site, is_write, confidence });
    }

    fn clashes(&mut self, root: Term, earlier: &Usage<'u>, later: &Usage<'u>) -> bool {
        let program = self.program;
        let allocator = self.allocator_of(root);
        // A copy from or to pageable memory is done with that memory when the call returns.
        let is_shared_with_host = matches!(allocator, Some(Allocator::Pinned | Allocator::Managed));
        let is_pageable = program.object_at(root).is_some_and(|object| {
            !matches!(program.object(object).kind, ObjectKind::TensorData { .. })
                && !allocator.is_some_and(Allocator::is_gpus)
        });
        if is_pageable
            || later.work.is_none() && !is_shared_with_host && later.manner != Manner::Free
            || program.exclude_each_other(earlier.site.path, later.site.path)
            || !self.overlap(root, earlier, later)
        {
            return false;
        }
        let [first, second] = [earlier, later].map(|usage| self.footprint(usage.manner));
        let is_shared = later.work.is_some() && (first.has_atomics || second.has_atomics);
        let is_apart = (first.is_partial || second.is_partial || is_shared) && later.manner != Manner::Free;
        let is_used = |footprint: Footprint| footprint.reads || footprint.writes;
        // Streams that repeat the same work, as a benchmark's do, store the same values.
        let is_same_work = earlier.site.node == later.site.node && !first.reads;
        !is_apart && !is_same_work && (first.writes && is_used(second) || second.writes && is_used(first))
    }

    /// Whether two uses are surely of the same bytes.
    fn overlap(&self, root: Term, earlier: &Usage<'u>, later: &Usage<'u>) -> bool {
        let program = self.program;
        let is_in_loop = |term| program.terms.within(term).is_some();
        if self.is_repeating && (is_in_loop(root) || is_in_loop(earlier.address)) {
            return false;
        }
        let distance = Linear::of(program, later.address).plus(&Linear::of(program, earlier.address), -1).as_constant();
        let length = |usage: &Usage<'u>| usage.bytes.and_then(|bytes| program.terms.value(bytes));
        let covers_all = || {
            let size = program.object_at(root).and_then(|object| program.object(object).bytes);
            earlier.address == root && (earlier.bytes.is_none() || earlier.bytes == size)
        };
        match distance {
            _ if later.manner == Manner::Free => true,
            Some(0) => true,
            Some(ahead @ 1..) if let Some(length) = length(earlier) => ahead < length,
            Some(behind @ ..0) => length(later).is_some_and(|length| -behind < length),
            _ => later.work.is_none() && covers_all(),
        }
    }
}
