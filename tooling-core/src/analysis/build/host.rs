//! The effects of calls on the host: allocations, streams, and launches however they are spelled.

use super::Builder;
use super::calls::Invocation;
use crate::analysis::program::{Action, Expr, HostCall, Launch, ObjectKind, Rows, Term};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Decl, Node};
use gpu_model::effects::api::Allocator;
use gpu_model::effects::{Arg, Effect, Row};

/// The most kernels that one launch may choose among.
const MAX_KERNELS: usize = 256;

impl<'u> Builder<'_, 'u> {
    pub(super) fn host_effect(&mut self, row: &'static Row, call: &Invocation<'u>) -> Option<Term> {
        let (node, out) = (call.node, call.role(row, Arg::Out));
        // Errors are taken not to happen.
        let mut result = self.program.terms.constant(0, call.sort);
        match row.effect {
            Effect::Allocate(allocator) => {
                let mut bytes = call.role(row, Arg::Bytes);
                if let (Some(size), Some(count)) = (bytes, call.role(row, Arg::Count)) {
                    bytes = Some(self.program.terms.binary(BinaryOp::Mul, count, size));
                }
                let object = self.new_object(ObjectKind::Allocation(allocator, self.site(node)), bytes);
                let address = self.address(object);
                self.clobber_arguments(call);
                if let Some(pitch) = call.role(row, Arg::Pitch).and_then(|place| self.peek(place, 8, Sort::SIZE)) {
                    let width = call.role(row, Arg::Width)?;
                    self.program.pitches.insert(object, Rows { pitch, width });
                    self.assume_padded(pitch, width);
                }
                if let (Some(out), Some(extent)) = (out, call.role(row, Arg::Extent)) {
                    self.describe_volume(object, out, extent, node);
                }
                match out {
                    Some(out) => self.store_value(out, 8, address, node),
                    None => result = address,
                }
                self.record_call(Some(row), call, address);
                return Some(result);
            }
            Effect::CreateStream | Effect::CreateEvent => {
                let flags = call.role(row, Arg::Flags).unwrap_or_else(|| self.number(0));
                let object = self.new_object(ObjectKind::Handle { flags, node }, None);
                let handle = self.address(object);
                self.store_value(out?, 8, handle, node);
                self.record_call(Some(row), call, handle);
                return Some(result);
            }
            Effect::Launch => {
                self.launch_by_call(row, call);
                return Some(result);
            }
            Effect::GetKernel => self.store_value(out?, 8, self.program.terms.bare(call.role(row, Arg::Kernel)?), node),
            Effect::MapToDevice => match call.role(row, Arg::Source) {
                Some(pinned) if self.program.object_of(pinned).is_some_and(|object| self.is_on_both_sides(object)) => {
                    self.store_value(out?, 8, pinned, node)
                }
                _ => return None,
            },
            Effect::Vector(op) => return self.vector_effect(op, call),
            Effect::Owner(op) => return self.owner_effect(op, call),
            Effect::Algorithm(visit) => {
                let result = self.algorithm(row, visit, call)?;
                self.forget_what_functors_change(call);
                return Some(result);
            }
            Effect::DeviceWide if call.parameter_type(0)?.is_pointer() && call.parameter_type(1)?.is_reference() => {
                return self.device_wide(row, call);
            }
            Effect::ForEachIndex => return self.for_each_index(row, call),
            Effect::Contract(operands) => return self.contract(row, operands, call),
            Effect::Handle(op) => self.handle_effect(op, row, call)?,
            Effect::ReadBack => result = self.forget_what_call_writes(call),
            Effect::Poll | Effect::QueryError => result = self.unknown(call.sort, node),
            Effect::Copy if row.position(Arg::Volume).is_some() => self.hand_over_arguments(call),
            Effect::Copy => self.copy(row, call),
            Effect::Tensor(op) => return self.tensor_effect(op, row, call),
            Effect::Describe(op) => return self.description_effect(op, call),
            Effect::Wrap => {
                let held = call.parameter_type(0)?;
                let value = self.argument_value(call, 0)?;
                if !held.pointee().unwrap_or(held).is_enum() {
                    return None;
                }
                let record = self.tagged(value);
                return Some(self.constructed(call, record));
            }
            Effect::GetDevice | Effect::QueryDevice => {
                self.clobber_arguments(call);
                if out.is_none() {
                    result = self.unknown(call.sort, node);
                }
                // What it finds is recorded as its result, so that questions can follow where that goes.
                let written = self.writable(call).into_iter();
                let found: Vec<_> =
                    written.filter_map(|(address, bytes)| self.peek(address, bytes?, Sort::Bytes)).collect();
                self.program.of_hardware.extend(found.iter().chain([&result]));
                self.record_call(Some(row), call, found.first().copied().unwrap_or(result));
                return Some(result);
            }
            Effect::CurrentStream | Effect::GuardDevice => result = self.unknown(call.sort, node),
            Effect::SetDevice | Effect::Other | Effect::EndCapture => self.clobber_arguments(call),
            Effect::RunGraph => self.forget_what_graph_writes(node),
            Effect::Fill => self.forget_what_is_filled(call.role(row, Arg::Target), node),
            Effect::Free(_) | Effect::Register | Effect::Advise | Effect::Synchronize | Effect::SetKernelAttribute => {}
            Effect::BeginCapture | Effect::DestroyStream | Effect::RecordEvent | Effect::WaitForEvent => {}
            _ => return None,
        }
        self.record_call(Some(row), call, result);
        Some(result)
    }

    /// What is copied to device memory is kept, so that a pointer in it is known to the kernel that loads it.
    fn copy(&mut self, row: &Row, call: &Invocation<'u>) {
        let bytes =
            call.role(row, Arg::Bytes).and_then(|bytes| self.program.terms.value(bytes)).map(|bytes| bytes as u64);
        let is_device = |builder: &Self, pointer: Term| {
            builder.program.object_of(pointer).is_some_and(|object| {
                matches!(builder.program.object(object).kind, ObjectKind::Allocation(Allocator::Device, _))
            })
        };
        let source =
            call.role(row, Arg::Source).or(call.role(row, Arg::HostSource)).filter(|source| !is_device(self, *source));
        let contents = source.and_then(|source| self.state.get(self.program.object_of(source)?));
        contents.into_iter().for_each(|contents| self.hand_over(contents));
        if let Some(target) = call.role(row, Arg::Target).or(call.role(row, Arg::HostTarget)) {
            let copied = source
                .zip(bytes)
                .filter(|_| contents.is_some() && is_device(self, target))
                .and_then(|(source, bytes)| self.peek(source, bytes, Sort::Bytes));
            self.clobber(target, bytes, copied, call.node);
        }
    }

    /// The result of a call such as `pool.allocate(bytes)`, whose body is not followed.
    pub(super) fn allocated_by(&mut self, call: &Invocation<'u>, pointer: Term) -> Option<Term> {
        let callee = call.callee.filter(|callee| callee.result_type().pointee().is_some_and(|ty| ty.is_void()))?;
        let name = callee.name().to_lowercase();
        let is_size = |parameter: Decl<'u>| {
            parameter.ty().is_integer()
                && ["bytes", "nbytes", "num_bytes", "size_in_bytes", "size"].contains(&parameter.name())
        };
        let counts_items = callee.parameters().any(|parameter| ["count", "n", "num"].contains(&parameter.name()));
        let position = callee
            .parameters()
            .position(is_size)
            .filter(|_| (name.ends_with("alloc") || name.ends_with("allocate")) && !counts_items)?;
        let object = self.new_object(ObjectKind::Behind(pointer), Some(*call.arguments.get(position)?));
        Some(self.address(object))
    }

    fn clobber_arguments(&mut self, call: &Invocation<'u>) {
        self.writable(call).into_iter().for_each(|(address, bytes)| self.clobber(address, bytes, None, call.node));
    }

    pub(super) fn new_expression(&mut self, bytes: Term, node: Node<'u>) -> Term {
        if self.is_device() {
            return self.unknown(Sort::Pointer, node);
        }
        let object = self.new_object(ObjectKind::Allocation(Allocator::New, self.site(node)), Some(bytes));
        self.address(object)
    }

    /// Frees memory in a way that is no call of the source's.
    pub(super) fn release(&mut self, row: &'static Row, pointer: Term, node: Node<'u>) -> Term {
        if !self.is_device() {
            let call = HostCall {
                callee: None,
                row: Some(row),
                this: None,
                arguments: vec![pointer],
                result: Term::UNSET,
                buffers: Vec::new(),
                work: None,
            };
            self.record(Action::Call(call), node);
        }
        Term::UNSET
    }

    fn extents(&mut self, dim3: Term, offset: u32) -> [Term; 3] {
        [0, 4, 8].map(|axis| {
            let extent = self.program.terms.part(dim3, offset + axis, 4, Sort::UNSIGNED);
            self.on_this_path(extent)
        })
    }

    pub(super) fn launch_with(
        &self,
        grid: [Term; 3],
        block: [Term; 3],
        shared_bytes: Term,
        stream: Term,
    ) -> Launch<'u> {
        Launch {
            kernel: None,
            grid,
            block,
            shared_bytes,
            stream,
            arguments: Vec::new(),
            functor: None,
            is_cooperative: Some(false),
            state: self.state.clone(),
        }
    }

    pub(super) fn chevron_launch(
        &mut self,
        kernel: Term,
        [grid, block, bytes, stream]: [Term; 4],
        arguments: Vec<Term>,
        node: Node<'u>,
    ) {
        let (grid, block) = (self.extents(grid, 0), self.extents(block, 0));
        let launch = Launch { arguments, ..self.launch_with(grid, block, bytes, stream) };
        self.launch_each(kernel, &launch, None, node);
    }

    fn launch_by_call(&mut self, row: &Row, call: &Invocation<'u>) -> Option<()> {
        let mut launch = match call.role(row, Arg::Configuration) {
            Some(address) => {
                // The driver's struct has 32 bits for the bytes, where the runtime's has 64. Both then have the stream.
                let configuration = self.load(address, 40, Sort::Bytes, false, call.node);
                let is_drivers = call.callee.is_some_and(|callee| callee.name().starts_with("cuL"));
                let bytes = self.program.terms.part(
                    configuration,
                    24,
                    if is_drivers { 4 } else { 8 },
                    if is_drivers { Sort::UNSIGNED } else { Sort::SIZE },
                );
                let stream = self.program.terms.part(configuration, 32, 8, Sort::Pointer);
                let (grid, block) = (self.extents(configuration, 0), self.extents(configuration, 12));
                self.launch_with(grid, block, bytes, stream)
            }
            None => {
                let [grid, block] = [Arg::Grid, Arg::Block].map(|role| {
                    let first = row.position(role)?;
                    match call.arguments.get(first..first + 3) {
                        Some(&[x, y, z]) if row.arguments.get(first + 1) == Some(&role) => Some([x, y, z]),
                        _ => Some(self.extents(*call.arguments.get(first)?, 0)),
                    }
                });
                let [bytes, stream] = [(Arg::SharedBytes, Sort::SIZE), (Arg::Stream, Sort::Pointer)]
                    .map(|(role, sort)| call.role(row, role).unwrap_or_else(|| self.program.terms.constant(0, sort)));
                self.launch_with(grid?, block?, bytes, stream)
            }
        };
        launch.is_cooperative =
            row.position(Arg::Configuration).is_none().then_some(call.callee?.name().contains("Cooperative"));
        let array = call.role(row, Arg::ArgumentArray);
        if array.is_none() {
            launch.arguments = (row.arguments.len()..call.arguments.len())
                .map_while(|index| self.argument_value(call, index))
                .collect();
        }
        let kernel = self.argument_value(call, row.position(Arg::Kernel)?)?;
        self.launch_each(kernel, &launch, array, call.node);
        Some(())
    }

    /// Records a launch for each kernel that a pointer may be, under the condition that it is.
    fn launch_each(&mut self, kernel: Term, launch: &Launch<'u>, argument_array: Option<Term>, node: Node<'u>) {
        let mut open = vec![(kernel, Term::TRUE)];
        let mut count = 0;
        while let Some((pointer, condition)) = open.pop() {
            let pointer = self.on_this_path(self.program.terms.bare(pointer));
            count += 1;
            match self.program.terms.expr(pointer) {
                Expr::Select(test, a, b) if count < 2 * MAX_KERNELS => {
                    let opposite = self.program.terms.not(test);
                    open.extend([
                        (b, self.program.terms.and(condition, opposite)),
                        (a, self.program.terms.and(condition, test)),
                    ]);
                }
                Expr::Constant(_) | Expr::Undefined => {}
                _ => {
                    let mut launch = Launch { kernel: self.function_at(pointer), ..launch.clone() };
                    if let (Some(array), Some(kernel)) = (argument_array, launch.kernel) {
                        launch.arguments = self.arguments_in(array, kernel, node);
                    }
                    self.under(condition, |builder| builder.record(Action::Launch(launch.clone()), node));
                    self.forget_what_kernel_writes(&launch, node);
                }
            }
        }
    }

    /// The values that an array of pointers gives a kernel's parameters.
    fn arguments_in(&mut self, array: Term, kernel: Decl<'u>, node: Node<'u>) -> Vec<Term> {
        let argument = |(index, parameter): (usize, Decl<'u>)| {
            let (entry, layout) =
                (self.offset(array, 8 * index as i64), self.program.unit.layouts().of(parameter.ty()));
            let value =
                self.peek(entry, 8, Sort::Pointer).and_then(|address| self.peek(address, layout.bytes, layout.sort));
            value.unwrap_or_else(|| self.unknown(layout.parameter_sort(), node))
        };
        kernel.parameters().enumerate().map(argument).collect()
    }
}
