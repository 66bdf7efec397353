//! Edits in memory that bring clang to accept what only nvcc does, or libclang to show what it hides. Each keeps every
//! offset in its file.

use super::dialect;
use crate::engine::scan::Row;
use crate::syntax::sys::{Diagnostic, File, Place, TranslationUnit};
use memchr::memmem;
use regex::bytes::Regex;
use std::sync::LazyLock;

/// The prelude's macro for a variable that only gpu-tidy takes as shared. It is as long as the keyword.
const SHARED: &[u8] = b"__shared__";
const SHARED_FOR_US: &[u8] = b"__gt_shrd_";
const THIS: &[u8] = b"this->";
const TEMPLATE: &[u8] = b"template";
const STATIC: &[u8] = b"static";
const CONSTEXPR: &[u8] = b"constexpr";

/// A macro for `__builtin_assume` that is as long as `[[assume`.
const ASSUME_FOR_US: &str = "__gt_asu";
static ASSUME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(\[\[ *(?:gnu::)?assume) *\([^;]*\)\s*(\]\])\s*;").expect("the pattern is valid")
});

/// A launch whose brackets an editor has parted, as in `k << <grid, block >> > (v)`.
static LAUNCH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(<[ \t]*<[ \t]*<)[^;]*?(>[ \t]*>[ \t]*>)[\s\\]*\(").expect("the pattern is valid")
});

/// One text that replaces as many bytes at some offsets.
pub(super) struct Mend {
    pub(super) offsets: Vec<usize>,
    pub(super) text: Vec<u8>,
    /// The argument that defines the text, if it is a macro.
    pub(super) definition: Option<String>,
}

impl Mend {
    fn at(offset: usize, text: &[u8]) -> Self {
        Self { offsets: vec![offset], text: text.to_vec(), definition: None }
    }

    fn blank(offset: usize, length: usize) -> Self {
        Self::at(offset, &vec![b' '; length])
    }

    /// There is no room for a keyword, so the name gives way to a macro of its length that holds both.
    fn keyword_before(name: &[u8], keyword: &str, offsets: Vec<usize>) -> Option<Self> {
        let name = std::str::from_utf8(name).ok()?;
        let rest = name.get(1..)?;
        let alias = if keyword == "template" { format!("${rest}") } else { format!("{rest}$") };
        let definition = Some(format!("-D{alias}={keyword} {name}"));
        Some(Self { offsets, text: alias.into_bytes(), definition })
    }
}

/// The edit that removes an error, if there is one.
pub(super) fn of<'u>(unit: &'u TranslationUnit, error: &Diagnostic<'u>) -> Option<(File<'u>, Mend)> {
    let says = |part: &str| error.message.contains(part);
    let use_of_this = error.notes.iter().find(|note| note.message.starts_with("use of 'this' pointer is only allowed"));
    let is_of_reference = |message: &str| {
        message.ends_with("is not a constant expression") || message.contains("with unknown value cannot be used")
    };
    let use_of_reference = error.notes.iter().find(|note| is_of_reference(&note.message));
    let Place { file, offset, .. } = use_of_this.or(use_of_reference).unwrap_or(error).position.spelled()?;
    let text = unit.contents(file);
    let (before, after) = text.split_at_checked(offset as usize)?;
    let mend = if error.position.is_in_system_header() && dialect::is_about_shared_constructor(error) {
        None
    } else if dialect::is_about_shared_constructor(error) {
        unshared(before)
    } else if use_of_this.is_some() {
        without_this(text, after)
    } else if use_of_reference.is_some() {
        through_type(before, after)
    } else if says("ordered comparison between pointer and zero") {
        null_for_zero(before, after)
    } else if says("keyword prior to dependent template name") {
        // The error is at the start of a qualified name, and the keyword belongs before its last part.
        let name = error.message.trim_end_matches('\'').rsplit(['\'', ':']).next()?.as_bytes();
        let qualified = [b"::", name].concat();
        with_template(text, if word(after) == name { after } else { &after[memmem::find(after, &qualified)? + 2..] })
    } else if says("non-static member function must be called") {
        with_template(text, after)
    } else if says("reference to overloaded function could not be resolved") {
        // The error is at the member's name, or at the start of its qualifier.
        let is_member = before.ends_with(b".") || before.ends_with(b"->");
        with_template(text, if is_member { after } else { &after[dependent_template_after(after)?..] })
    } else if says("following the 'template' keyword does not refer to a template") {
        without_template(before)
    } else if says("missing 'typename' prior") {
        Mend::keyword_before(word(after), "typename", vec![before.len()])
    } else if says("in a constexpr function before C++") {
        without_constexpr(before)
    } else if says("follows non-static declaration") {
        without_static(before)
    } else if says("expected ')'") && after.starts_with(b"\"") {
        comma_between_operands(before)
    } else if let Some(start) = dependent_template_before(before)
        .filter(|_| says("expected") || says("does not refer to a value") || says("comparison"))
    {
        with_template(text, &text[start..])
    } else {
        without_pragma(before, after)
    };
    Some((file, mend?))
}

/// libclang does not show the condition of `[[assume(x)]]`, so each becomes a call.
pub(super) fn assumptions(text: &[u8]) -> Vec<Mend> {
    let mut mends = Vec::new();
    for found in ASSUME.captures_iter(text) {
        let Some((head, end)) = found.get(1).zip(found.get(2)) else { continue };
        let name = format!("{ASSUME_FOR_US:width$}", width = head.len());
        let definition = Some(format!("-D{ASSUME_FOR_US}=__builtin_assume"));
        mends.extend([
            Mend { definition, ..Mend::at(head.start(), name.as_bytes()) },
            Mend::blank(end.start(), end.len()),
        ]);
    }
    mends
}

/// Puts the `return` of a table's row under `if constexpr`. A prefix and its jobs must agree on each macro, so the
/// name follows from the condition.
pub(super) fn only_if_chosen(row: &Row) -> Mend {
    const LETTERS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_$";
    let hash = blake3::hash(row.condition.as_bytes());
    let letters = hash.as_bytes().iter().map(|byte| char::from(LETTERS[usize::from(*byte) % LETTERS.len()]));
    let name: String = std::iter::once('$').chain(letters).take("return".len()).collect();
    let definition = Some(format!("-D{name}=if constexpr ({}) return", row.condition));
    Mend { definition, ..Mend::at(row.offset, name.as_bytes()) }
}

/// nvcc allows spaces within `<<<` and `>>>`. They are joined in each file that has an error.
pub(super) fn launch_brackets<'u>(unit: &'u TranslationUnit, errors: &[Diagnostic<'u>]) -> Vec<(File<'u>, Mend)> {
    let mut mends = Vec::new();
    let mut files = Vec::new();
    for place in errors.iter().filter_map(|error| error.position.spelled()) {
        if files.contains(&place.file.name()) {
            continue;
        }
        files.push(place.file.name());
        for launch in LAUNCH.captures_iter(unit.contents(place.file)) {
            for brackets in launch.iter().skip(1).flatten().filter(|brackets| brackets.len() > 3) {
                let mut joined = vec![b' '; brackets.len()];
                joined[..3].fill(brackets.as_bytes()[0]);
                mends.push((place.file, Mend::at(brackets.start(), &joined)));
            }
        }
    }
    mends
}

/// The offset of `run` in `Convert<A, B>::run<N>(`, if that is the last such name before an error in its statement.
fn dependent_template_before(before: &[u8]) -> Option<usize> {
    let statement = before.iter().rposition(|byte| matches!(byte, b';' | b'{' | b'}')).unwrap_or(0);
    let mut starts = memmem::rfind_iter(&before[statement..], b">::").map(|at| statement + at + 3);
    starts.find(|start| before.get(start + word(&before[*start..]).len()) == Some(&b'<'))
}

/// The offset of `run` in `Convert<A, B>::run<N>(`, if that is the first such name in the rest of a statement.
fn dependent_template_after(after: &[u8]) -> Option<usize> {
    let statement = after.split(|byte| *byte == b';').next()?;
    let mut starts = memmem::find_iter(statement, b"::").map(|at| at + 2);
    starts.find(|start| {
        let name = word(&statement[*start..]);
        let is_called =
            |arguments: &[u8]| after_template_arguments(arguments).is_some_and(|rest| rest.starts_with(b"("));
        is_called(&statement[start + name.len()..])
    })
}

/// What follows the `<...>` that a text starts with.
fn after_template_arguments(text: &[u8]) -> Option<&[u8]> {
    let mut depth = 1;
    let arguments = text.strip_prefix(b"<")?;
    let end = arguments.iter().position(|byte| {
        depth += i32::from(*byte == b'<') - i32::from(*byte == b'>');
        depth == 0
    })?;
    Some(arguments[end + 1..].trim_ascii_start())
}

fn word(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count()]
}

/// nvcc runs no constructor for a `__shared__` object, and clang drops one that has a constructor, with all its uses.
/// Such a variable becomes an ordinary one that is marked as shared.
fn unshared(before: &[u8]) -> Option<Mend> {
    let statement = before.iter().rposition(|byte| matches!(byte, b';' | b'}')).unwrap_or(0);
    Some(Mend::at(statement + memmem::rfind(&before[statement..], SHARED)?, SHARED_FOR_US))
}

/// nvcc takes `this->member` for a constant if the member is static. The file's other uses are mended with it.
fn without_this(text: &[u8], after: &[u8]) -> Option<Mend> {
    let member = word(after.strip_prefix(THIS)?);
    let offsets = memmem::find_iter(text, THIS).filter(|offset| word(&text[offset + THIS.len()..]) == member);
    Some(Mend { offsets: offsets.collect(), ..Mend::blank(0, THIS.len()) })
}

/// nvcc takes `reference.member` for a constant if the member is static. The reference gives way to its type.
fn through_type(before: &[u8], after: &[u8]) -> Option<Mend> {
    let name = std::str::from_utf8(word(after))
        .ok()
        .filter(|name| !name.is_empty() && after[name.len()..].starts_with(b"."))?;
    // The macro's name ends at a space, in the place of the dot.
    let alias = format!("{}$", &name[..name.len() - 1]);
    Some(Mend {
        definition: Some(format!("-D{alias}=__gpu_tidy_bare<decltype({name})>::")),
        ..Mend::at(before.len(), format!("{alias} ").as_bytes())
    })
}

/// nvcc lets `pointer > 0` compare with a null pointer. The error is at the operator.
fn null_for_zero(before: &[u8], after: &[u8]) -> Option<Mend> {
    let right = after.iter().position(|byte| !b"<>= \t".contains(byte))?;
    let left = before.trim_ascii_end().strip_suffix(b"0").map(<[u8]>::len);
    let offset = if word(&after[right..]) == b"0" { before.len() + right } else { left? };
    Some(Mend { definition: Some("-D$=((void *)0)".to_owned()), ..Mend::at(offset, b"$") })
}

/// nvcc reads a template's body only when it is used, and so needs no `template` in `object.member<1>()`.
fn with_template(text: &[u8], after: &[u8]) -> Option<Mend> {
    let name = word(after);
    let opening: &[u8] = if name == b"operator" { b"()<" } else { b"<" };
    let is_member_template = |offset: &usize| {
        let (before, after) = text.split_at(*offset);
        (before.ends_with(b".") || before.ends_with(b"->") || before.ends_with(b">::"))
            && after[name.len()..].starts_with(opening)
    };
    let mut offsets: Vec<_> = memmem::find_iter(text, name).filter(is_member_template).collect();
    if after[name.len()..].trim_ascii_start().starts_with(opening) {
        offsets.push(text.len() - after.len());
    }
    if name.is_empty() || offsets.is_empty() { None } else { Mend::keyword_before(name, "template", offsets) }
}

/// nvcc lets `template` stand before a member that is none.
fn without_template(before: &[u8]) -> Option<Mend> {
    let start = before.trim_ascii_end().strip_suffix(TEMPLATE)?.len();
    Some(Mend::blank(start, TEMPLATE.len()))
}

/// nvcc lets a `constexpr` function have a body that can never be a constant.
fn without_constexpr(before: &[u8]) -> Option<Mend> {
    let mut depth = 0;
    for (offset, byte) in before.iter().enumerate().rev() {
        depth += i32::from(*byte == b'}') - i32::from(*byte == b'{');
        if depth < 0 {
            depth = 0;
            let start = before[..offset].iter().rposition(|byte| matches!(byte, b';' | b'{' | b'}')).unwrap_or(0);
            let head = &before[start..offset];
            let is_of_function = |at: &usize| !head[..*at].trim_ascii_end().ends_with(b"if");
            if let Some(keyword) = memmem::rfind(head, CONSTEXPR).filter(is_of_function) {
                return Some(Mend::at(start + keyword, b"inline   "));
            }
        }
    }
    None
}

/// nvcc lets a function template be defined as `static` after it was declared without.
fn without_static(before: &[u8]) -> Option<Mend> {
    let start = before.iter().rposition(|byte| matches!(byte, b';' | b'{' | b'}')).unwrap_or(0);
    let head = &before[start..];
    memmem::find(head, TEMPLATE)?;
    Some(Mend::blank(start + memmem::rfind(head, STATIC)?, STATIC.len()))
}

/// nvcc needs no comma between the operands of `asm`.
fn comma_between_operands(before: &[u8]) -> Option<Mend> {
    let operand = before.trim_ascii_end();
    let blank = before[operand.len()..].iter().position(|byte| matches!(byte, b' ' | b'\t'))?;
    operand.ends_with(b")").then(|| Mend::at(operand.len() + blank, b","))
}

/// nvcc takes a `#pragma` from a macro's body or argument, and only warns of one whose value it cannot use.
fn without_pragma(before: &[u8], after: &[u8]) -> Option<Mend> {
    let is_pragma =
        |text: &[u8]| text.strip_prefix(b"#").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"pragma"));
    let line_start = before.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')).map_or(0, |end| end + 1);
    let rest_of_line = after.split(|byte| matches!(byte, b'\n' | b'\r')).next()?;
    let line = [&before[line_start..], rest_of_line].concat();
    let (start, pragma) = if is_pragma(rest_of_line) {
        (before.len(), rest_of_line)
    } else if is_pragma(line.trim_ascii_start()) {
        (line_start, &line[..])
    } else {
        return None;
    };
    // A comment or a continued line must go on as it did.
    let length = memmem::find(pragma, b"/*").unwrap_or(pragma.len() - usize::from(pragma.ends_with(b"\\")));
    Some(Mend::blank(start, length))
}
