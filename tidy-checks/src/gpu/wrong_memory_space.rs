use crate::support::api_call;
use crate::support::origin::{Origin, vector_of};
use tooling_core::analysis::{Assignments, Summary};
use tooling_core::ast::{Call, Kind, Node, Operator};
use tooling_core::gpu::{Allocator, ExecutionSpace, Launch, MemorySpace, Role};
use tooling_core::{Check, Context, Meta};

pub(crate) struct WrongMemorySpace;

const ACCESS_MEMORY: [&str; 6] = ["memset", "memcpy", "memmove", "memcmp", "fread", "fwrite"];

/// Whether the function may have registered host memory for the device, or asks if the device can reach it anyway.
fn may_map_host_memory(function: Node<'_>) -> bool {
    let registers = |call: &Call<'_>| {
        api_call(call.node()).is_some_and(|(_, name, api)| {
            api.role == Role::Register || name.contains("MemPrefetch") || name.contains("MemAdvise")
        })
    };
    function
        .decl()
        .map(Summary::reachable_from)
        .unwrap_or_default()
        .iter()
        .any(|(_, summary)| summary.calls().iter().any(registers))
}

/// Host code that names a `__device__` or `__constant__` variable gets a stand-in that is only good as a symbol.
fn check_symbol(pointer: Node<'_>, cx: &mut Context<'_>) -> Option<()> {
    let value = pointer.uncast();
    let name = if value.operator() == Some(Operator::AddressOf) {
        value.inner()
    } else {
        value.ty().is_array().then_some(value)
    };
    let variable = name?.variable().filter(|variable| {
        matches!(variable.memory_space(), MemorySpace::Device | MemorySpace::Constant) && !variable.ty().is_const()
    })?;
    (pointer.execution_space() == ExecutionSpace::Host).then_some(())?;
    let message = format!(
        "host code takes the address of the device variable '{}'; use GetSymbolAddress or a ToSymbol or FromSymbol copy",
        variable.name()
    );
    cx.report(pointer, message).note(variable, "it is declared here");
    Some(())
}

fn check_launch<'u>(launch: Launch<'u>, function: Node<'u>, cx: &mut Context<'_>) {
    for argument in launch.arguments().into_iter().filter(|argument| argument.ty().is_pointer()) {
        check_symbol(argument, cx);
        if let Some(origin) =
            Origin::of(argument).filter(|origin| origin.is_plain_host() && !may_map_host_memory(function))
        {
            cx.report(
                argument,
                format!("the kernel is given '{}', which points to plain host memory", argument.text()),
            )
            .note(origin.node, "the memory is from here");
        }
    }
}

fn check_dereference(node: Node<'_>, cx: &mut Context<'_>) -> Option<()> {
    let pointer = node.operands().next().filter(|pointer| {
        pointer.ty().is_pointer() && (node.kind() != Kind::Unary || node.operator() == Some(Operator::Deref))
    })?;
    let whole = node
        .ancestors()
        .take_while(|above| {
            matches!(above.kind(), Kind::Paren | Kind::Member)
                && above.decl().is_none_or(|member| member.kind() == Kind::Field)
        })
        .last()
        .unwrap_or(node);
    let above = whole.parent()?;
    let is_accessed = !whole.ty().is_array()
        && above.operator() != Some(Operator::AddressOf)
        && !(above.kind() == Kind::Variable && above.ty().is_reference());
    let origin = (is_accessed && !node.is_unevaluated())
        .then(|| Origin::of(pointer))?
        .filter(|origin| origin.allocator == Some(Allocator::Device))?;
    cx.report(node, format!("host code dereferences '{}', which points to device memory", pointer.text()))
        .note(origin.node, "it is allocated here");
    Some(())
}

/// Reports device memory that is given to a function of the C library.
fn check_host_function(call: Call<'_>, cx: &mut Context<'_>) -> Option<()> {
    let name = call.callee().filter(|callee| callee.is_system() && ACCESS_MEMORY.contains(&callee.name()))?.name();
    let on_device =
        |pointer| Some((pointer, Origin::of(pointer).filter(|origin| origin.allocator == Some(Allocator::Device))?));
    let (pointer, origin) = call.arguments().into_iter().find_map(on_device)?;
    cx.report(pointer, format!("'{name}' runs on the host, but '{}' points to device memory", pointer.text()))
        .note(origin.node, "it is allocated here");
    Some(())
}

fn check_direction<'u>(call: Call<'u>, [target, source, kind]: [Node<'u>; 3], cx: &mut Context<'_>) -> Option<()> {
    check_symbol(target, cx).or_else(|| check_symbol(source, cx));
    let direction = kind.bare().name();
    let (from, to) = direction.split_once("Memcpy")?.1.split_once("To")?;
    let wrong =
        [(target, to, "destination"), (source, from, "source")].into_iter().find_map(|(pointer, side, role)| {
            let origin = Origin::of(pointer)?;
            let actual = if origin.is_plain_host() {
                "host"
            } else {
                (origin.allocator == Some(Allocator::Device)).then_some("device")?
            };
            (!side.eq_ignore_ascii_case(actual)).then_some((origin, role, actual))
        });
    let (origin, role, actual) = wrong?;
    cx.report(call.node(), format!("the copy is '{direction}', but its {role} is {actual} memory"))
        .note(origin.node, "the memory is from here");
    Some(())
}

/// Reports a size that the function elsewhere multiplies by a `sizeof`, and so is a count.
fn check_size<'u>(pointer: Node<'u>, size: Node<'u>, function: Node<'u>, cx: &mut Context<'_>) -> Option<()> {
    let count = size.variable().filter(|count| {
        let changes = Assignments::changes_of(*count).unwrap_or_default();
        let stored = changes.into_iter().filter_map(Assignments::stored_by);
        !stored.flat_map(Node::descendants).any(|part| part.kind() == Kind::SizeOf)
    })?;
    let element = pointer.uncast().ty().pointee().or(pointer.uncast().ty().element())?;
    let bytes = element.size().filter(|bytes| *bytes > 1)?;
    let scales = |a: Node<'u>, b: Node<'u>| {
        a.variable() == Some(count) && b.bare().kind() == Kind::SizeOf && b.integer() == Some(bytes as i64)
    };
    let product = function.descendants().find(|node| {
        node.operator() == Some(Operator::Mul)
            && node.kind() == Kind::Binary
            && node.sides().is_some_and(|(a, b)| scales(a, b) || scales(b, a))
    })?;
    let message = format!("'{}' counts elements of '{element}', but a size in bytes is needed here", count.name());
    cx.report(size, message).note(product, "it is multiplied by the element's size here");
    Some(())
}

/// Reports a copy of a vector's elements whose size is their number.
fn check_vector_size<'u>(pointers: [Node<'u>; 2], size: Node<'u>, cx: &mut Context<'_>) -> Option<()> {
    let counted = vector_of(size.uncast(), "size")?.variable()?;
    let is_its_data = |pointer: &Node<'u>| vector_of(*pointer, "data").and_then(Node::variable) == Some(counted);
    let element = pointers.map(Node::uncast).into_iter().find(is_its_data)?.ty().pointee()?.canonical();
    (element.size()? > 1).then_some(())?;
    cx.report(size, format!("'{}' counts elements of '{element}', but a size in bytes is needed here", size.text()));
    Some(())
}

fn check_call<'u>(node: Node<'u>, function: Node<'u>, cx: &mut Context<'_>) -> Option<()> {
    let (call, name, api) = api_call(node)?;
    let arguments = call.arguments();
    match (api.role, name.trim_end_matches("Async")) {
        (Role::Copy, "cudaMemcpy" | "hipMemcpy") if let [target, source, size, kind, ..] = arguments[..] => {
            check_direction(call, [target, source, kind], cx)
                .or_else(|| check_size(target, size, function, cx))
                .or_else(|| check_vector_size([target, source], size, cx))
        }
        (Role::Copy, "cudaMemcpy2D" | "hipMemcpy2D") if let [target, _, source, _, _, _, kind, ..] = arguments[..] => {
            check_direction(call, [target, source, kind], cx)
        }
        (Role::Fill, "cudaMemset" | "hipMemset") => check_size(*arguments.first()?, *arguments.get(2)?, function, cx),
        (Role::Allocate(Allocator::Device | Allocator::Managed | Allocator::Pinned), _) => {
            check_size(arguments.first()?.uncast().inner()?, *arguments.get(1)?, function, cx)
        }
        _ => None,
    }
}

impl Check for WrongMemorySpace {
    fn meta(&self) -> Meta {
        Meta::new("gpu-wrong-memory-space", include_str!("wrong_memory_space.md")).on(Kind::FUNCTIONS)
    }

    fn visit(&self, function: Node<'_>, cx: &mut Context<'_>) {
        let host = function.body().and(function.decl()).filter(|decl| decl.execution_space() == ExecutionSpace::Host);
        let Some(summary) = host.and_then(Summary::of) else { return };
        let is_on_host = |node: &Node<'_>| node.execution_space() == ExecutionSpace::Host;
        for node in summary.calls().iter().map(|call| call.node()) {
            match Launch::cast(node) {
                Some(launch) if is_on_host(&node) => check_launch(launch, function, cx),
                _ if api_call(node).is_some() => _ = check_call(node, function, cx),
                _ => _ = Call::cast(node).filter(|_| is_on_host(&node)).and_then(|call| check_host_function(call, cx)),
            }
        }
        let allocates = |call: &Call<'_>| {
            api_call(call.node()).is_some_and(|(_, _, api)| api.role == Role::Allocate(Allocator::Device))
        };
        let returns_memory = |call: &Call<'_>| {
            call.node().ty().is_pointer()
                && call.callee().and_then(Summary::of).is_some_and(|callee| callee.calls().iter().any(allocates))
        };
        if summary.calls().iter().any(|call| allocates(call) || returns_memory(call)) {
            for node in function
                .descendants()
                .filter(|node| matches!(node.kind(), Kind::Subscript | Kind::Unary | Kind::Member) && is_on_host(node))
            {
                check_dereference(node, cx);
            }
        }
    }
}
