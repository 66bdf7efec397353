//! Running the calls that the table of library functions describes: barriers, warp operations, atomics and groups.

use super::calls::Argument;
use super::memory::{Place, Value};
use super::terms::{Expr, Op, Source, Term, ZERO};
use super::{AccessKind, Barrier, EMPTY_STORAGE_BYTES, Event, Reach, Run};
use crate::syntax::ast::{Call, Decl, Node, Type};
use crate::syntax::gpu::{Api, Builtin, Library, Role};

/// The number of threads in a tile of cooperative groups, from the name of its type.
fn tile_size(group: &str) -> Option<i64> {
    group.split_once("thread_block_tile<")?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// Whether a call copies, commits or waits for its own thread only, and so orders nothing between threads.
fn is_one_threads_pipeline<'u>(call: Call<'u>, callee: Decl<'u>) -> bool {
    let is_own = |operand: Node<'u>| {
        let name = operand.ty().canonical().to_string();
        name.contains("pipeline<") && name.contains("thread_scope_thread")
    };
    matches!(callee.name(), "__pipeline_memcpy_async" | "__pipeline_commit" | "__pipeline_wait_prior")
        || call.object().into_iter().chain(call.arguments()).any(is_own)
}

impl<'u> Run<'u> {
    fn barrier(&mut self, node: Node<'u>, mask: Option<Term>) {
        if self.event(Event::Sync(if mask.is_some() { Reach::Warp } else { Reach::Block })).is_some() {
            self.trace.barriers.push(Barrier { site: self.site(node), mask });
        }
    }

    /// The result of a call that the table describes, or `None` if it is to be treated as any other.
    pub(super) fn library_call(
        &mut self,
        call: Call<'u>,
        callee: Decl<'u>,
        api: Api,
        object: Option<Place<'u>>,
        arguments: &[Argument<'u>],
    ) -> Option<Value<'u>> {
        let (node, first) = (call.node(), arguments.first());
        let group = || {
            call.object()
                .or(first.map(|first| first.node))
                .map(|group| group.bare().ty().canonical().to_string())
                .unwrap_or_default()
        };
        match api.role {
            Role::BlockBarrier => self.barrier(node, None),
            Role::GroupSync => match group() {
                group if tile_size(&group).is_some_and(|size| size <= 32) || group.contains("coalesced_group") => {
                    _ = self.event(Event::Sync(Reach::Warp))
                }
                group
                    if callee.name() == "sync"
                        && (group.ends_with("thread_block") || group.ends_with("grid_group")) =>
                {
                    self.barrier(node, None)
                }
                _ => _ = self.event(Event::Sync(Reach::Block)),
            },
            Role::OtherSync if is_one_threads_pipeline(call, callee) => {
                // The copy may land at any time before the wait, so it counts from its start.
                if callee.name().ends_with("memcpy_async") {
                    let (target, stored) = (self.pointee(first?.value), self.terms().intern(Expr::Thread(0)));
                    let element = first?.node.uncast().ty();
                    self.access(node, element.pointee()?, target, AccessKind::Write, stored);
                }
            }
            Role::OtherSync => _ = self.event(Event::Sync(Reach::Block)),
            Role::Exit => self.at = None,
            Role::WarpSync | Role::Warp => {
                if api.library == Library::WMMA {
                    self.matrix_access(call, callee, arguments);
                }
                let exchanged = self.unknown_call(call, callee, object, arguments, Source::Derived);
                let from = self.dependence(exchanged);
                let result = self.unknown(node.ty(), Source::Exchange, from);
                match first
                    .and_then(|first| first.value.term())
                    .filter(|_| api.library == Library::INTRINSIC && api.role == Role::WarpSync)
                {
                    Some(mask) => self.barrier(node, Some(mask)),
                    None => _ = self.event(Event::Sync(Reach::Warp)),
                }
                return Some(result);
            }
            Role::Atomic => {
                let target = self.pointee(first?.value);
                self.access(node, first?.node.ty().pointee()?, target, AccessKind::Atomic, ZERO);
                let thread = self.terms().intern(Expr::Thread(0));
                return Some(self.unknown(node.ty(), Source::Untracked, thread));
            }
            Role::BlockCollective => return Some(self.collective(call, callee, object, arguments)),
            // A collective is known by the storage that it is given.
            _ if api.library == Library::CUB && call.is_construction() => {
                return first
                    .map(|first| first.value)
                    .filter(|value| matches!(value, Value::Pointer(Place::Shared(..))));
            }
            _ if api.library == Library::GROUPS => return self.group_property(callee.name(), &group(), node),
            _ => return None,
        }
        // A vote of the block is the same in all its threads.
        Some(self.unknown(node.ty(), Source::Input, ZERO))
    }

    fn collective(
        &mut self,
        call: Call<'u>,
        callee: Decl<'u>,
        object: Option<Place<'u>>,
        arguments: &[Argument<'u>],
    ) -> Value<'u> {
        let node = call.node();
        if let Some(Place::Local(cell)) = object
            && let (Value::Pointer(storage), Some(ty)) = (self.read(cell), self.storage_type(call))
        {
            self.access(node, ty, storage, AccessKind::Collective, ZERO);
            if self.at.is_some() && ty.size() > Some(EMPTY_STORAGE_BYTES) {
                self.trace.barriers.push(Barrier { site: self.site(node), mask: None });
            }
        }
        self.event(Event::Sync(Reach::Inner));
        let result = self.unknown_call(call, callee, None, arguments, Source::Untracked);
        // A scan gives its total to every thread.
        for (parameter, total) in callee.parameters().zip(arguments) {
            if let (true, Some(ty)) = (parameter.name() == "block_aggregate", total.reference) {
                let (place, value) = (self.pointee(total.value), self.unknown(ty, Source::Input, ZERO));
                self.assign(place, value);
            }
        }
        result
    }

    /// A warp loads or stores a matrix. Its first element stands for it, since its layout is not followed.
    fn matrix_access(&mut self, call: Call<'u>, callee: Decl<'u>, arguments: &[Argument<'u>]) -> Option<()> {
        let (pointer, kind) = match callee.name() {
            "load_matrix_sync" => (arguments.get(1)?, AccessKind::Read),
            "store_matrix_sync" => (arguments.first()?, AccessKind::Write),
            _ => return None,
        };
        let (matrix, stored) = (self.pointee(pointer.value), self.terms().intern(Expr::Thread(0)));
        self.event(Event::Sync(Reach::Warp));
        self.access(call.node(), pointer.node.ty().pointee()?, matrix, kind, stored);
        Some(())
    }

    /// The type of the storage that a collective's object was made with.
    fn storage_type(&self, call: Call<'u>) -> Option<Type<'u>> {
        let object = call.object()?.uncast();
        let construction = object.variable().and_then(Decl::initializer).map_or(object, Node::uncast);
        Some(Call::cast(construction)?.arguments().first()?.ty())
    }

    fn group_property(&mut self, name: &str, group: &str, node: Node<'u>) -> Option<Value<'u>> {
        let terms = &mut self.trace.terms;
        let (rank, count) = (0..3).rev().fold((ZERO, super::terms::ONE), |(rank, count), axis| {
            let (index, extent) = (terms.intern(Expr::Thread(axis)), terms.intern(Expr::BlockDim(axis)));
            let scaled = terms.binary(Op::Mul, rank, extent);
            (terms.binary(Op::Add, scaled, index), terms.binary(Op::Mul, count, extent))
        });
        let tile = tile_size(group).map(|size| terms.constant(size));
        let is_block = group.ends_with("thread_block");
        let term = match (name, tile) {
            ("thread_index", _) if is_block => return Some(Value::Vector(Builtin::ThreadIdx)),
            ("group_index", _) if is_block => return Some(Value::Vector(Builtin::BlockIdx)),
            ("group_dim" | "dim_threads", _) if is_block => return Some(Value::Vector(Builtin::BlockDim)),
            ("thread_rank", _) if is_block => rank,
            ("thread_rank", Some(size)) => terms.binary(Op::Rem, rank, size),
            ("meta_group_rank", Some(size)) => terms.binary(Op::Div, rank, size),
            ("thread_rank" | "meta_group_rank", _) => terms.unknown(Source::Untracked, rank),
            ("size" | "num_threads", _) if is_block => count,
            ("size" | "num_threads", Some(size)) => size,
            ("meta_group_size", Some(size)) => terms.binary(Op::Div, count, size),
            _ if node.ty().is_record() => ZERO,
            _ => return None,
        };
        Some(Value::Scalar(term))
    }
}
