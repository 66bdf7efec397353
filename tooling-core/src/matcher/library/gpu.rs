//! The matchers for GPU code, which clang lacks.

use super::{Items, Row, Rule, items, parts_of, row};
use crate::analysis::Dependence;
use crate::matcher::{domain::Domain, item::Item};
use crate::syntax::ast::{Kind, Node, Type};
use crate::syntax::gpu::{Dim3, ExecutionSpace, Launch, MemorySpace, ThreadIndex};

const MEMORY_SPACES: &[&str] = &["local", "host", "device", "constant", "shared", "managed"];

fn is_in_memory(item: Item<'_>, name: &str) -> bool {
    item.decl().is_some_and(|variable| {
        name == match variable.memory_space() {
            MemorySpace::Local => "local",
            MemorySpace::Host => "host",
            MemorySpace::Device => "device",
            MemorySpace::Constant => "constant",
            MemorySpace::Shared => "shared",
            MemorySpace::Managed => "managed",
        }
    })
}

fn is_declared(item: Item<'_>, spaces: &[ExecutionSpace]) -> bool {
    item.decl().is_some_and(|function| spaces.contains(&function.execution_space()))
}

fn runs_in(item: Item<'_>, test: fn(ExecutionSpace) -> bool) -> bool {
    item.node().is_some_and(|node| test(node.execution_space()))
}

fn setting<'u>(item: Item<'u>, part: impl FnOnce(Launch<'u>) -> Option<Node<'u>>) -> Items<'u> {
    parts_of(item, |node| part(Launch::cast(node)?))
}

pub(super) fn rows() -> Vec<Row> {
    use ExecutionSpace::{Both, Device, Host, Kernel};
    use Rule::{Any, Is, Part, Text};
    let (functions, calls, expressions) = (Domain::FUNCTIONS, Domain::CALLS, Domain::expressions());
    let indices = Domain::of(&[Kind::Member, Kind::Call, Kind::Implicit]);
    vec![
        row("kernelLaunch", calls, Rule::NodeOf(|item| item.code().and_then(Launch::cast).is_some())),
        row("threadIndex", indices, Rule::NodeOf(|item| item.code().is_some_and(is_thread_index))),
        row("isKernel", functions, Is(|item| is_declared(item, &[Kernel]))),
        row("isDeviceFunction", functions, Is(|item| is_declared(item, &[Device, Both]))),
        row("isHostFunction", functions, Is(|item| is_declared(item, &[Host, Both]))),
        row("inDeviceCode", Domain::roots(), Is(|item| runs_in(item, |space| space != Host))),
        row("inHostCode", Domain::roots(), Is(|item| runs_in(item, |space| !space.is_device_only()))),
        row("inMemorySpace", Domain::VARIABLES, Text(MEMORY_SPACES, is_in_memory)),
        row(
            "dependsOnThread",
            expressions,
            Is(|item| item.code().is_some_and(|node| Dependence::of(node).on_thread())),
        ),
        row("dependsOnBlock", expressions, Is(|item| item.code().is_some_and(|node| Dependence::of(node).on_block()))),
        row("isStream", Domain::TYPES, Is(|item| item.as_type().is_some_and(Type::is_stream))),
        row(
            "launches",
            calls,
            Any(functions, |item| {
                items(
                    item.code().and_then(Launch::cast).and_then(Launch::kernel).map(|kernel| Item::Decl(kernel.decl())),
                )
            }),
        ),
        row("hasGrid", calls, Part(expressions, |item| setting(item, |launch| launch.grid().map(Dim3::node)))),
        row("hasBlock", calls, Part(expressions, |item| setting(item, |launch| launch.block().map(Dim3::node)))),
        row("hasSharedBytes", calls, Part(expressions, |item| setting(item, Launch::shared_bytes))),
        row("hasStream", calls, Part(expressions, |item| setting(item, Launch::stream))),
    ]
}

fn is_thread_index(node: Node<'_>) -> bool {
    ThreadIndex::cast(node).is_some()
}
