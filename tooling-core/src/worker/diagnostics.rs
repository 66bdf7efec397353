//! clang's errors and warnings as findings.

use crate::ast::Unit;
use crate::files::real;
use crate::finding::{COMPILE_ERROR, Finding, Location};
use crate::sys::{Diagnostic, Level};
use std::path::Path;

const MAX_ERRORS: usize = 20;
const MAX_NOTES: usize = 8;

/// A part of clang's message for code that nvcc accepts, and the way out.
const DIALECT: &[(&str, &str)] = &[
    ("in a constexpr function before C++23", "add --extra-arg=-std=c++23, or drop `constexpr` from the function"),
    ("reference to non-static member function must be called", "if it is a template, write `template` before its name"),
    ("initialization is not supported for __shared__", "give the type a constructor that is empty or defaulted"),
    ("use of 'this' pointer is only allowed", "name the static member without `this->`"),
    ("cannot overload __", "repeat the declaration's __host__ and __device__ on the definition"),
    ("keyword prior to dependent template name", "write `template` before the member's name"),
    ("keyword to treat", "write `template` before the member's name"),
    ("missing 'typename' prior", "write `typename` before the type's name"),
    ("explicit qualification required", "write `this->` before the member of a dependent base"),
    (
        "reference to __device__ function",
        "if the host only names the function, analyse this file with --cuda-device-only",
    ),
];

/// The way out of an error, if nvcc may accept the code.
fn dialect_cure<'u>(unit: &Unit<'u>, diagnostic: &Diagnostic<'u>) -> Option<&'static str> {
    let place = diagnostic.position.spelled()?;
    let (before, rest) = unit.contents(place.file).split_at_checked(place.offset as usize)?;
    if diagnostic.message == "expected ')'" && before.trim_ascii_end().ends_with(b")") && rest.starts_with(b"\"") {
        return Some("put a comma between the operands of `asm`");
    }
    let says = |symptom| diagnostic.notes.iter().chain([diagnostic]).any(|part| part.message.contains(symptom));
    DIALECT.iter().find(|(symptom, _)| says(*symptom)).map(|(_, cure)| *cure)
}

/// Whether clang complains of host code in a device function. nvcc's host pass never looks inside those.
pub(crate) fn is_wrong_side_error(message: &str) -> bool {
    ["in __device__ function", "in __global__ function", "from __device__ function", "from __global__ function"]
        .iter()
        .any(|side| message.contains(side))
}

/// The findings, and the number of errors that lie wholly inside system headers.
pub(super) fn findings<'u>(unit: &'u Unit<'u>, main_file: &Path, with_warnings: bool) -> (Vec<Finding>, usize) {
    let (mut findings, mut errors, mut sdk_errors) = (Vec::new(), 0, 0);
    let is_nvcc = unit.target.is_nvcc && unit.is_gpu();
    let locate = |diagnostic: &Diagnostic<'u>| diagnostic.position.in_file().map(|place| unit.location(place));
    for diagnostic in unit.raw.diagnostics() {
        let notes: Vec<_> =
            diagnostic.notes.iter().filter(|note| !note.message.starts_with("in file included from")).collect();
        let is_missing_file = diagnostic.message.ends_with("file not found");
        let is_unusable_prefix =
            ["precompiled", "PCH file", "AST file"].iter().any(|word| diagnostic.message.contains(word));
        // The driver's complaints about flags have no location, and do not stop the parse.
        let Some(location) = locate(&diagnostic)
            .or_else(|| (is_missing_file || is_unusable_prefix).then(|| Location::new(real(main_file), 1, 1)))
        else {
            continue;
        };
        let is_users = |diagnostic: &Diagnostic<'u>| !diagnostic.position.is_in_system_header();
        let check = match diagnostic.level {
            Level::Warning if with_warnings && is_users(&diagnostic) => {
                format!("clang-diagnostic-{}", diagnostic.option.strip_prefix("-W").unwrap_or("warning"))
            }
            Level::Error
                if is_nvcc
                    && unit.arch().is_none()
                    && notes.iter().copied().chain([&diagnostic]).any(|part| is_wrong_side_error(&part.message)) =>
            {
                continue;
            }
            // nvcc takes `%clock` for a register. clang only leaves that statement out.
            Level::Error if is_nvcc && diagnostic.message.starts_with("invalid % escape in inline assembly") => {
                continue;
            }
            Level::Error
                if unit.is_gpu()
                    && !is_missing_file
                    && !is_unusable_prefix
                    && !is_users(&diagnostic)
                    && !notes.iter().any(|note| is_users(note)) =>
            {
                sdk_errors += 1;
                continue;
            }
            Level::Error => COMPILE_ERROR.to_owned(),
            _ => continue,
        };
        let mut finding = Finding::new(&check, location.clone(), diagnostic.message.clone());
        for note in notes.iter().take(MAX_NOTES) {
            finding.note(locate(note).unwrap_or_default(), &note.message);
        }
        if let Some(cure) = dialect_cure(unit, &diagnostic).filter(|_| is_nvcc) {
            finding.note(
                location,
                format!("nvcc and clang differ here, so this may build though it does not parse; {cure}"),
            );
        }
        findings.push(finding);
        errors += usize::from(diagnostic.level == Level::Error);
        // What follows a missing header is mostly its consequence.
        if is_missing_file || errors == MAX_ERRORS {
            break;
        }
    }
    (findings, sdk_errors)
}
