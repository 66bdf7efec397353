//! The barrier that orders two accesses.

use tooling_core::analysis::model::{DataRace, KernelModel};
use tooling_core::ast::{Kind, Node};
use tooling_core::{Edit, Fix};

/// Puts a barrier before the later access, in the innermost block that holds both and that all threads go through. If the
/// earlier access is of the iteration before, that block must lie within the loop.
pub(crate) fn barrier_between<'u>(
    kernel: &KernelModel<'_, 'u>,
    earlier: Node<'u>,
    later: Node<'u>,
    race: &DataRace<'u>,
) -> Option<Fix> {
    let is_common_loop = |above: Node<'u>| above.kind().is_loop() && above.contains(earlier);
    let parts_them = |statement: &Node<'u>| match race.is_across_iterations {
        true => statement.ancestors().any(is_common_loop) && !is_common_loop(*statement),
        false => !statement.contains(earlier),
    };
    let blocks = later.ancestors().filter(|above| above.kind() == Kind::Block && above.contains(earlier));
    let statements = blocks.filter_map(|block| block.children().find(|child| child.contains(later)));
    let statement = statements
        .take_while(parts_them)
        .find(|statement| !statement.is_from_macro() && kernel.is_reached_together(*statement, race.second.site))?;
    Some(Fix::needs_review([statement_before(statement, "__syncthreads();")?]))
}

/// Puts a new statement on a line of its own before another, with the same indent.
pub(super) fn statement_before(statement: Node<'_>, new: &str) -> Option<Edit> {
    let ((text, lines), place) = (statement.file_text()?, statement.start()?);
    let line = text.split(|byte| *byte == b'\n').nth(*lines.start() as usize - 1)?;
    let indent: String =
        line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).map(|byte| char::from(*byte)).collect();
    Some(place.replace(format!("{new}\n{indent}")))
}
