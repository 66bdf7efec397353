use crate::support::conditionals::{Directive, Open, directives, identifiers};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use tooling_core::ast::{Kind, Node, Unit};
use tooling_core::gpu::ExecutionSpace;
use tooling_core::is_device_macro;
use tooling_core::{Check, Class, Context, Facts, Location, Meta};

pub(crate) struct ArchMacroOnHost;

/// Keyed by a macro's name. A macro may be defined in a header that is checked apart from its uses.
#[derive(Serialize, Deserialize)]
enum Fact {
    /// Its value, or whether it is defined, depends on this macro.
    DependsOn(String),
    /// Host code uses it, by this name if that is not its own.
    Used(Location, String),
}

/// The macros that a condition depends on. One that asks whether it is on the host is written for the host.
fn tested_by(condition: &Directive) -> impl Iterator<Item = &str> {
    let text = condition.text.replace([' ', '(', '\t'], "");
    let asks_for_host = condition.word.ends_with("ndef")
        || text.split("!defined").skip(1).any(|rest| identifiers(rest).next().is_some_and(is_device_macro));
    identifiers(&condition.text).filter(move |_| !asks_for_host)
}

/// Whether a definition is only for the compilers that lack a macro such as `__CUDA_ARCH_LIST__`.
fn is_fallback_for_compilers_own(name: &str, open: &Open<'_>) -> bool {
    name.starts_with("__CUDA") && open.conditions().any(|condition| identifiers(&condition.text).eq([name]))
}

fn emit_conditions(function: Node<'_>, cx: &mut Context<'_>) -> Option<()> {
    let body = function.body()?;
    let (text, lines) = body.file_text()?;
    let own: Vec<_> = text
        .split_inclusive(|byte| *byte == b'\n')
        .skip(*lines.start() as usize)
        .take((lines.end() - lines.start()) as usize)
        .flatten()
        .copied()
        .collect();
    let lambdas: Vec<_> = body
        .descendants()
        .filter(|node| node.kind() == Kind::Lambda && node.execution_space() != ExecutionSpace::Host)
        .filter_map(Node::file_text)
        .collect();
    for condition in directives(&own)
        .iter()
        .filter(|directive| directive.word.starts_with("if") || directive.word.starts_with("elif"))
    {
        let line = lines.start() + condition.line;
        if lambdas.iter().any(|(_, lines)| lines.contains(&line)) {
            continue;
        }
        for name in tested_by(condition) {
            cx.emit(name, &Fact::Used(Location::new(body.location().file, line, 1), name.to_owned()));
        }
    }
    Some(())
}

/// Emits the macros that a global constant's value depends on as used.
fn emit_constant(name: Node<'_>, cx: &mut Context<'_>) -> Option<()> {
    let constant = name.variable().filter(|variable| {
        variable.is_global() && !variable.is_system() && variable.ty().is_const() && variable.ty().is_integer()
    })?;
    let (text, lines) = constant.node().file_text()?;
    let is_conditional = memchr::memmem::find(text, b"ARCH").or_else(|| memchr::memmem::find(text, b"__gfx")).is_some();
    let directives = if is_conditional { directives(text) } else { Vec::new() };
    let conditions: Vec<_> =
        Open::at(&directives, *lines.start()).conditions().flat_map(tested_by).map(str::to_owned).collect();
    for macro_name in constant.node().descendants().filter_map(Node::macro_name).chain(conditions) {
        cx.emit(macro_name, &Fact::Used(name.location(), constant.name().to_owned()));
    }
    Some(())
}

impl Check for ArchMacroOnHost {
    fn meta(&self) -> Meta {
        let kinds =
            [Kind::FunctionTemplate, Kind::IntegerLiteral, Kind::BoolLiteral, Kind::FloatLiteral, Kind::DeclRef];
        Meta::new("gpu-arch-macro-on-host", include_str!("arch_macro_on_host.md"))
            .class(Class::WrongResult)
            .on(Kind::FUNCTIONS)
            .on(&kinds)
            .only_as_written()
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        let is_host_code = || {
            node.execution_space() == ExecutionSpace::Host
                && (node.kind().is_function() || node.ancestors().any(|above| above.kind() == Kind::Block))
        };
        if !node.unit().is_gpu() || !is_host_code() {
            return;
        }
        match (node.kind(), node.macro_name()) {
            (kind, _) if kind.is_function() => _ = emit_conditions(node, cx),
            (Kind::DeclRef, _) => _ = emit_constant(node, cx),
            (_, Some(name)) if node.text() == name => cx.emit(&name, &Fact::Used(node.location(), name.clone())),
            _ => {}
        }
    }

    fn visit_unit<'u>(&self, unit: &'u Unit<'u>, cx: &mut Context<'_>) {
        if !unit.is_gpu() {
            return;
        }
        for directives in unit.sources().iter().map(|(_, text)| directives(text)) {
            let mut open = Open::default();
            for directive in &directives {
                open.pass(directive);
                if directive.word != "define" {
                    continue;
                }
                let mut words = identifiers(&directive.text);
                let Some(name) = words.next() else { continue };
                if is_fallback_for_compilers_own(name, &open) {
                    continue;
                }
                let is_macro = |word: &&str| is_device_macro(word) || !word.contains(|c: char| c.is_ascii_lowercase());
                for other in words.chain(open.conditions().flat_map(tested_by)).filter(is_macro) {
                    cx.emit(name, &Fact::DependsOn(other.to_owned()));
                }
            }
        }
    }

    fn finish(&self, facts: &Facts<'_>, cx: &mut Context<'_>) {
        let macros = facts.by_key::<Fact>();
        let device_macro_behind = |name: &str| {
            let (mut open, mut seen) = (vec![name], BTreeSet::new());
            while let Some(name) = open.pop() {
                if is_device_macro(name) {
                    return Some(name.to_owned());
                }
                if !seen.insert(name) {
                    continue;
                }
                let facts = macros.get(name).into_iter().flatten();
                open.extend(
                    facts
                        .filter_map(|fact| if let Fact::DependsOn(other) = fact { Some(other.as_str()) } else { None }),
                );
            }
            None
        };
        let mut uses = BTreeMap::new();
        for (facts, cause) in macros.iter().filter_map(|(name, facts)| Some((facts, device_macro_behind(name)?))) {
            uses.extend(facts.iter().filter_map(|fact| {
                if let Fact::Used(location, name) = fact { Some((location, (name, cause.clone()))) } else { None }
            }));
        }
        for (location, (name, cause)) in uses {
            let through = if *name == cause { String::new() } else { format!(" through '{name}'") };
            cx.report_at(
                location.clone(),
                format!("host code depends on {cause}{through}, which is not defined when the host code is compiled"),
            );
        }
    }
}
