//! The call graph: what each function does itself, and what it reaches.

use crate::syntax::ast::{Call, Decl, If, Kind, Node, Unit};
use crate::syntax::gpu::{Kernel, Library, MemorySpace, Role};
use gpu_model::effects::Effect;
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// The most functions that are followed from one.
const MAX_REACHED: usize = 20_000;

/// What one function's own body does, its lambdas included.
pub struct Summary<'u> {
    definition: Node<'u>,
    calls: Vec<Call<'u>>,
    globals: Vec<Node<'u>>,
    kernels_handed_out: Vec<Decl<'u>>,
}

impl<'u> Summary<'u> {
    /// The summary of a function of the user's whose body is in this unit.
    pub fn of(function: Decl<'u>) -> Option<Rc<Self>> {
        let function = function.linked();
        function.unit().analyses().summaries.get(function, || {
            let definition =
                Some(function).filter(|function| !function.is_system() || !function.is_library())?.definition()?;
            let (mut calls, mut globals, mut kernels_handed_out) = (Vec::new(), Vec::new(), Vec::new());
            for node in definition.descendants() {
                match node.kind() {
                    Kind::Call => calls.extend(Call::cast(node)),
                    Kind::DeclRef | Kind::Member
                        if node.decl().is_some_and(|decl| decl.kind() == Kind::Variable && decl.is_global()) =>
                    {
                        globals.push(node)
                    }
                    Kind::DeclRef => kernels_handed_out.extend(kernel_handed_out(node)),
                    _ => {}
                }
            }
            Some(Rc::new(Self { definition, calls, globals, kernels_handed_out }))
        })
    }

    /// The function's definition.
    pub fn definition(&self) -> Node<'u> {
        self.definition
    }

    /// Its calls, in source order.
    pub fn calls(&self) -> &[Call<'u>] {
        &self.calls
    }

    /// Its uses of global and static variables, shared ones included.
    pub fn globals(&self) -> impl Iterator<Item = Node<'u>> + '_ {
        self.globals.iter().copied()
    }

    /// The kernels whose address it returns or stores.
    pub(super) fn kernels_handed_out(&self) -> &[Decl<'u>] {
        &self.kernels_handed_out
    }

    /// The function and the user's functions that it may call, directly or not, nearest first. Each comes with the
    /// call that first reaches it. A launched kernel does not count as called.
    pub fn reachable_from(function: Decl<'u>) -> Vec<(Option<Call<'u>>, Rc<Self>)> {
        let mut reached: Vec<_> = Self::of(function).into_iter().map(|summary| (None, summary)).collect();
        let mut seen: FxHashSet<_> = reached.iter().map(|(_, summary)| summary.definition).collect();
        let mut next = 0;
        while let Some((_, caller)) = reached.get(next).cloned() {
            next += 1;
            for &call in &caller.calls {
                let callee = call.callee().filter(|callee| Kernel::cast(*callee).is_none()).and_then(Self::of);
                reached
                    .extend(callee.filter(|callee| seen.insert(callee.definition)).map(|callee| (Some(call), callee)));
            }
            if reached.len() > MAX_REACHED {
                function.unit().give_up_on(function, "it reaches more than 20,000 functions");
                break;
            }
        }
        reached
    }
}

/// The kernel that a name stands for, unless the name is part of a call, as in a launch or in `cudaFuncSetAttribute`.
fn kernel_handed_out(name: Node<'_>) -> Option<Decl<'_>> {
    let kernel = name.decl().filter(|named| named.kind().is_function() && Kernel::cast(*named).is_some())?;
    let mut expressions_around = name.ancestors().take_while(|outer| outer.kind().is_expression());
    (!expressions_around.any(|outer| outer.kind() == Kind::Call)).then_some(kernel)
}

/// Whether a node is in an arm that a constant condition rules out. The compiler drops such an arm.
fn is_ruled_out(node: Node<'_>) -> bool {
    node.ancestors().filter_map(If::cast).any(|branch| match branch.condition.integer() {
        Some(0) => branch.then.contains(node),
        Some(_) => branch.otherwise.is_some_and(|otherwise| otherwise.contains(node)),
        None => false,
    })
}

impl<'u> Unit<'u> {
    /// Whether a host function, or one that it calls, launches a kernel, prepares a launch, or calls a GPU runtime.
    pub(super) fn reaches_gpu(&self, function: Decl<'u>) -> bool {
        let known = &self.analyses().reaches_gpu;
        known.get(function.canonical(), || {
            if function.effect().is_some_and(|row| {
                matches!(
                    row.effect,
                    Effect::Tensor(_)
                        | Effect::GuardDevice
                        | Effect::SetDevice
                        | Effect::Contract(_)
                        | Effect::DeviceWide
                        | Effect::ForEachIndex
                )
            }) {
                return true;
            }
            if let Some(api) = function.api()
                && (function.is_library() || function.effect().is_some())
            {
                return matches!(api.library, Library::CUDA | Library::DRIVER | Library::HIP)
                    || api.role == Role::Configure
                    || api.library == Library::THRUST && function.effect().is_some();
            }
            // A recursive call adds nothing to what the function does itself.
            known.assume(function.canonical(), false);
            let summary = if function.is_library() || function.execution_space().is_device_only() {
                None
            } else {
                Summary::of(function)
            };
            // What another file does with a tensor may need the guard of its caller here.
            let takes_tensor = || function.parameters().any(|parameter| parameter.ty().is_tensor());
            summary.is_none() && !function.is_library() && takes_tensor()
                || summary.is_some_and(|summary| {
                    summary.calls.iter().filter_map(|call| call.callee()).any(|callee| self.reaches_gpu(callee))
                        || function.unit().is_gpu()
                            && summary
                                .definition
                                .descendants()
                                .any(|node| node.kind() == Kind::Member && node.ty().is_dim3())
                        || function.unit().is_gpu()
                            && function
                                .parameters()
                                .any(|parameter| parameter.ty().pointee().is_some_and(|ty| ty.is_dim3()))
                })
        })
    }

    /// Whether a function is declared `[[noreturn]]`.
    pub(super) fn never_returns(&self, function: Decl<'u>) -> bool {
        let is_marked = || {
            function.result_type().is_void()
                && function.kind() != Kind::Constructor
                && function.canonical().printed().contains("noreturn")
        };
        self.analyses().never_returns.get(function, is_marked)
    }
}

impl<'u> Kernel<'u> {
    /// The `__shared__` variables that the kernel and the functions it calls use, `extern` ones included.
    pub fn shared_variables(self) -> Vec<Decl<'u>> {
        let reached = Summary::reachable_from(self.decl());
        let mut variables: Vec<Decl<'u>> = Vec::new();
        for variable in reached
            .iter()
            .flat_map(|(_, summary)| summary.globals())
            .filter(|name| name.decl().is_some_and(|variable| variable.memory_space() == MemorySpace::Shared))
            .filter(|name| !is_ruled_out(*name))
            .filter_map(|name| name.decl())
            .map(Decl::canonical)
        {
            if !variables.contains(&variable) {
                variables.push(variable);
            }
        }
        variables
    }

    /// The bytes of static shared memory, with each variable at its alignment.
    pub fn static_shared_bytes(self) -> u64 {
        let sized = self
            .shared_variables()
            .into_iter()
            .filter_map(|variable| Some((variable.ty().size()?, variable.ty().alignment()?)));
        sized.fold(0, |total, (size, alignment)| total.next_multiple_of(alignment.max(1)).saturating_add(size))
    }
}
