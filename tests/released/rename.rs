//! Renames a function or a kernel, with its overloads, across files, templates and both sides.
//!
//!     cargo run --example rename -- -p build --all-targets --from math::clamp --to saturate --fix
//!
//! Uses that it cannot rewrite are listed: those in a macro's body, and those that no selected job compiles.

use tooling_core::ast::{Decl, Kind, Node, Unit};
use tooling_core::{Check, Context, Facts, Fix, Location, Meta, Tool};

struct Rename;

fn plain_name(qualified: &str) -> &str {
    qualified.rsplit("::").next().unwrap_or(qualified)
}

fn line_key(place: &Location) -> String {
    format!("{}:{}", place.file.display(), place.line)
}

/// The column of `word` in a line of code, outside a `//` comment.
fn column_of(word: &str, line: &str) -> Option<u32> {
    let code = line.split("//").next()?;
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone =
        |at: &usize| !code[..*at].ends_with(is_in_word) && !code[at + word.len()..].starts_with(is_in_word);
    code.match_indices(word).map(|(at, _)| at).find(stands_alone).map(|at| at as u32 + 1)
}

impl Check for Rename {
    fn meta(&self) -> Meta {
        // Instantiations are walked too, since only they resolve a call that depends on a template parameter.
        Meta::new("rename", "Renames a function.")
            .on(&[Kind::Function, Kind::Method, Kind::FunctionTemplate])
            .on(&[Kind::DeclRef, Kind::Member, Kind::UsingDeclaration])
            .with_preprocessor()
    }

    fn visit(&self, node: Node<'_>, cx: &mut Context<'_>) {
        let (Some(from), Some(to)) = (cx.option("from"), cx.option("to")) else { return };
        let is_target = |decl: &Decl<'_>| {
            decl.name() == plain_name(from)
                && decl.kind().is_function()
                && decl.pattern().qualified_name() == from.trim_start_matches("::")
        };
        let meanings =
            node.decl().filter(|decl| decl.kind().is_function()).map_or_else(|| node.overloads(), |decl| vec![decl]);
        let Some(target) = meanings.iter().find(|decl| is_target(decl)) else { return };
        cx.emit(line_key(&node.location()), &None::<Location>);
        match node.name_span() {
            _ if target.is_system() => cx.report(node, "not renamed: it is declared in a system header"),
            _ if !meanings.iter().all(is_target) => cx.report(node, "not renamed: it may also mean another function"),
            Some(span) => cx.report(node, format!("'{from}' becomes '{to}'")).fix(Fix::safe([span.replace(to)])),
            None => cx.report(node, "not renamed: the name comes from a macro's body"),
        };
    }

    fn visit_unit<'u>(&self, unit: &'u Unit<'u>, cx: &mut Context<'_>) {
        let Some(name) = cx.option("from").map(plain_name) else { return };
        for ranges in unit.skipped_ranges().chunk_by(|a, b| a.0.file == b.0.file) {
            let file = &ranges[0].0.file;
            let bytes = std::fs::read(file).unwrap_or_default();
            for (number, line) in (1..).zip(String::from_utf8_lossy(&bytes).lines()) {
                if line.contains(name)
                    && ranges.iter().any(|(first, last)| first.line < number && number < last.line)
                    && let Some(column) = column_of(name, line)
                {
                    let place = Location::new(file, number, column);
                    cx.emit(line_key(&place), &Some(place));
                }
            }
        }
    }

    /// Each line has a `None` if a job compiled a use on it, and a place if one skipped it. Another side or another
    /// file may compile what one job skips.
    fn finish(&self, facts: &Facts, cx: &mut Context<'_>) {
        for sightings in facts.by_key::<Option<Location>>().into_values() {
            for place in sightings.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default() {
                cx.report_at(place, "not renamed: no selected job compiles this line");
            }
        }
    }
}

fn main() -> std::process::ExitCode {
    Tool::new("rename")
        .about("Renames a function or a kernel")
        .flag("from", "The function, with its namespaces and classes")
        .flag("to", "Its new name, without them")
        .check(Rename)
        .main()
}
