//! The parts of a node that libclang gives no place for, found in its text.

use crate::base::tokens::{Token, list_at, tokens};
use std::ops::Range;

/// The words around a declaration's type that are no part of it.
const SPECIFIERS: &str = "static extern inline constexpr consteval constinit virtual explicit friend mutable register \
    thread_local typedef __global__ __device__ __host__ __shared__ __constant__ __managed__ __grid_constant__ \
    __forceinline__ __noinline__ __inline__";
/// Those that have arguments.
const ATTRIBUTES: &str = "__launch_bounds__ __cluster_dims__ __maxnreg__ __align__ alignas __attribute__ __declspec";

fn is_among(words: &str, token: Token<'_>) -> bool {
    words.split_ascii_whitespace().any(|word| word.as_bytes() == token.text)
}

/// Just past the template arguments that open at an offset, or that offset if none do.
pub(super) fn past_template_arguments(text: &[u8], from: usize) -> Option<usize> {
    if tokens(text, from).next().is_none_or(|first| first.text != b"<") {
        return Some(from);
    }
    let (mut angles, mut depth) = (0, 0);
    for token in tokens(text, from).take_while(|token| token.text != b";") {
        depth += token.nesting();
        match token.text {
            _ if depth > 0 => {}
            b"<" => angles += 1,
            // The rest of a `>>` closes an outer list.
            b">" | b">>" | b">>>" if token.text.len() >= angles => return Some(token.start + angles),
            b">" | b">>" | b">>>" => angles -= token.text.len(),
            _ => {}
        }
    }
    None
}

/// The type among the words before a declaration's name. `None` if it is not written in one piece there.
pub(super) fn declared_type(text: &[u8], before_name: Range<usize>) -> Option<Range<usize>> {
    let head = text.get(..before_name.end)?;
    let (mut ty, mut is_complete, mut position) = (None::<Range<usize>>, false, before_name.start);
    while let Some(token) = tokens(head, position).next().filter(|token| token.text != b"=") {
        let is_specifier = is_among(SPECIFIERS, token) || token.text.starts_with(b"\"");
        let is_attribute = is_among(ATTRIBUTES, token) || head[token.start..].starts_with(b"[[");
        position = match token.text {
            b"[" if is_attribute => token.start + memchr::memmem::find(&head[token.start..], b"]]")? + 2,
            _ if is_attribute || token.text == b"decltype" => list_at(head, token.end())?.end,
            b"<" => past_template_arguments(head, token.start)?,
            b"(" | b"[" | b"{" | b"," => return None,
            _ => token.end(),
        };
        if is_specifier || is_attribute {
            is_complete = ty.is_some();
        } else if is_complete {
            return None;
        } else {
            ty.get_or_insert(token.start..position).end = position;
        }
    }
    ty
}

/// The strings of the `asm` statement that starts at an offset, without its operands.
pub(super) fn assembly(text: &[u8], from: usize) -> Option<Range<usize>> {
    let open = tokens(text, from).find(|token| token.text == b"(")?;
    let mut depth = 0;
    let mut template = tokens(text, open.end()).take_while(|token| {
        depth += token.nesting();
        depth > 0 || depth == 0 && !token.text.starts_with(b":")
    });
    let first = template.next()?;
    Some(first.start..template.last().unwrap_or(first).end())
}

/// The strings of the `asm` statement that a text starts with, joined and with their white space unescaped.
pub(super) fn instructions(statement: &[u8]) -> Option<String> {
    let strings = &statement[assembly(statement, 0)?];
    let inside = |token: Token<'_>| {
        let written = String::from_utf8_lossy(token.text);
        let (prefix, inside) = written.strip_suffix('"')?.split_once('"')?;
        Some(if prefix.ends_with('R') {
            inside.split_once('(')?.1.rsplit_once(')')?.0.to_owned()
        } else {
            inside.replace("\\n", "\n").replace("\\t", "\t")
        })
    };
    Some(tokens(strings, 0).filter_map(inside).collect())
}
