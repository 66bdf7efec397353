//! Turns `k<<<grid, block>>>(args)` into `HELPER(k, grid, block, 0, 0, args)`.
//!
//!     cargo run --example wrap-launches -- -p build --helper launch --diff

use tooling_core::ast::{Kind, Node};
use tooling_core::gpu::Launch;
use tooling_core::{Check, Context, Edit, Fix, Meta, Tool};

const IN_MACRO: &str = "it is part of a macro";

struct WrapLaunches;

fn rewrite<'u>(launch: Launch<'u>, helper: &str) -> Result<Edit, &'static str> {
    let source = |node: Option<Node<'u>>| node.and_then(Node::source).ok_or(IN_MACRO);
    let or_zero = |node: Option<Node<'u>>| node.map_or(Ok("0"), |node| source(Some(node)));
    let kernel = source(launch.kernel_expression())?;
    // A kernel that is passed as a value gets neither deduced template arguments nor default arguments.
    let is_template = launch.kernel().is_some_and(|kernel| kernel.decl().pattern().kind() == Kind::FunctionTemplate);
    if is_template && !kernel.ends_with('>') {
        return Err("its template arguments are deduced");
    }
    if launch.arguments().into_iter().any(Node::is_default_argument) {
        return Err("it uses a default argument");
    }
    let mut parts = vec![kernel];
    for size in [launch.grid(), launch.block()] {
        parts.push(source(size.map(|size| size.node()))?);
    }
    parts.extend([or_zero(launch.shared_bytes())?, or_zero(launch.stream())?]);
    for argument in launch.arguments() {
        parts.push(source(Some(argument))?);
    }
    Ok(launch.node().span().ok_or(IN_MACRO)?.replace(format!("{helper}({})", parts.join(", "))))
}

impl Check for WrapLaunches {
    fn meta(&self) -> Meta {
        Meta::new("wrap-launches", "Launches go through the project's helper.").on(&[Kind::Call]).only_as_written()
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        let Some(launch) = Launch::cast(node).filter(|launch| launch.has_chevrons()) else { return };
        let Some(helper) = cx.option("helper") else { return };
        if node.function().is_some_and(|function| helper.rsplit("::").next() == Some(&function.name())) {
            return;
        }
        match rewrite(launch, helper) {
            Ok(edit) => cx.report(node, format!("launch bypasses '{helper}'")).fix(Fix::safe([edit])),
            Err(why) => cx.report(node, format!("launch not wrapped: {why}")),
        };
    }
}

fn main() -> std::process::ExitCode {
    Tool::new("wrap-launches")
        .about("Turns <<<...>>> launches into calls of a helper")
        .flag("helper", "The function to call with the kernel, grid, block, shared bytes, stream and arguments")
        .check(WrapLaunches)
        .main()
}
