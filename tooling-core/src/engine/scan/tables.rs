//! Tables of device functions, in which a template's parameter chooses the row.
//!
//! ```text
//! template <int Kind> __device__ constexpr Loader loader_of() {
//!   switch (Kind) { case 0: return load_dense<Kind>; case 1: return load_sparse<Kind>; }
//! }
//! ```
//!
//! clang instantiates the templates of every row for each value of the parameter, though only one row can ever run. A
//! worker therefore parses each row as if its `return` stood under `if constexpr`.

use crate::base::tokens::{Token, tokens};
use memchr::memmem;
use regex::bytes::Regex;
use std::sync::LazyLock;

/// Text without this has no table, and need not be read token by token.
static FIRST_ROW: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)switch\s*\(\s*\w+\s*\)\s*\{[^;]*return[^;]*<").expect("the pattern is valid"));

/// The labels of a `switch` that lead to one `return`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Row {
    /// The offset of `return`.
    pub(crate) offset: usize,
    /// What holds of the parameter if the row is chosen.
    pub(crate) condition: String,
}

pub(crate) fn rows_of_tables(text: &[u8]) -> Vec<Row> {
    if memmem::find(text, b"__device__").is_none() || !FIRST_ROW.is_match(text) {
        return Vec::new();
    }
    let all: Vec<_> = tokens(text, 0).collect();
    let mut rows = Vec::new();
    for start in (0..all.len()).filter(|start| all[*start].text == b"template") {
        let Some((parameters, body)) = device_template(&all[start + 1..]) else { continue };
        for at in 0..body.len() {
            if let [keyword, open, parameter, close, brace, cases @ ..] = &body[at..]
                && [keyword.text, open.text, close.text, brace.text] == [&b"switch"[..], b"(", b")", b"{"]
                && parameters.contains(&parameter.text)
                && !is_in_directive(text, keyword.start)
            {
                rows.extend(leading_rows(parameter.text, cases));
            }
        }
    }
    rows
}

/// In a macro's body, a label may be one of the macro's parameters.
fn is_in_directive(text: &[u8], offset: usize) -> bool {
    let mut lines = text[..offset].rsplit(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    lines.next().is_some_and(|own| own.starts_with(b"#")) || lines.next().is_some_and(|above| above.ends_with(b"\\"))
}

/// The names of the parameters and the body, if the tokens after `template` define a device function. A return type
/// that is deduced could depend on a row that is left out.
fn device_template<'a, 't>(rest: &'a [Token<'t>]) -> Option<(Vec<&'t [u8]>, &'a [Token<'t>])> {
    let (head, rest) = rest.split_at(rest.iter().position(|token| matches!(token.text, b"{" | b";"))?);
    let (list, signature) = head.split_at(head.iter().position(|token| token.text == b">")? + 1);
    let says = |word: &[u8]| signature.iter().any(|token| token.text == word);
    if !says(b"__device__") || says(b"__host__") || says(b"auto") {
        return None;
    }
    let names = list.windows(2).filter(|pair| matches!(pair[1].text, b"," | b">" | b"=")).map(|pair| pair[0].text);
    let mut depth = 0;
    let end = rest.iter().position(|token| {
        depth += token.nesting();
        depth == 0
    })?;
    Some((names.collect(), &rest[..end]))
}

/// The rows that name a template with the parameter, up to the first case that does more than return. No row before
/// that one can be reached from the row above it.
fn leading_rows(parameter: &[u8], mut cases: &[Token<'_>]) -> Vec<Row> {
    let mut rows = Vec::new();
    while let Some(end) = cases.iter().position(|token| token.text == b";")
        && let Some(keyword) = cases[..end].iter().position(|token| token.text == b"return")
        && let Some(condition) = condition_of(parameter, &cases[..keyword])
        && !cases[keyword..end].iter().any(|token| matches!(token.text, b"#" | b"["))
    {
        let is_argument = |near: &[Token<'_>]| {
            near[1].text == parameter && matches!(near[0].text, b"<" | b",") && matches!(near[2].text, b">" | b",")
        };
        if cases[keyword..end].windows(3).any(is_argument) {
            rows.push(Row { offset: cases[keyword].start, condition });
        }
        cases = &cases[end + 1..];
    }
    rows
}

/// `Kind == A || Kind == B` for `case A: case B:`, if the tokens are only such labels.
fn condition_of(parameter: &[u8], labels: &[Token<'_>]) -> Option<String> {
    let test_of = |label: &[Token<'_>]| {
        let [keyword, value @ .., colon] = label else { return None };
        let is_plain = value.iter().all(|token| token.is_word() || token.text == b"::");
        (keyword.text == b"case" && colon.text == b":" && is_plain).then_some(())?;
        let value: Vec<_> = value.iter().map(|token| token.text).collect();
        String::from_utf8([parameter, b" == (", &value.concat(), b")"].concat()).ok()
    };
    let tests = labels.split_inclusive(|token| token.text == b":").map(test_of).collect::<Option<Vec<_>>>()?;
    (!tests.is_empty()).then(|| tests.join(" || "))
}

#[cfg(test)]
mod tests {
    use super::rows_of_tables;

    fn conditions(head: &str, cases: &str) -> Vec<String> {
        let text = format!("template <Kind K, int N = 1> {head} f(int n) {{ switch (K) {{ {cases} }} }}");
        let rows = rows_of_tables(text.as_bytes());
        assert!(rows.iter().all(|row| text[row.offset..].starts_with("return")));
        rows.into_iter().map(|row| row.condition).collect()
    }

    #[test]
    fn a_row_has_the_condition_of_all_its_labels() {
        let cases = "case Kind::A: return a<K>(n); // case X:\n case 1: case B: return b<N, K>; case C: return 0;";
        assert_eq!(conditions("__device__ int", cases), ["K == (Kind::A)", "K == (1) || K == (B)"]);
    }

    #[test]
    fn a_row_that_another_may_fall_into_is_left_as_it_is() {
        for above in ["case B: n++;", "case B: if (n) return 0;", "default:", "\n#if X\ncase B:\n#endif\n"] {
            let cases = format!("case A: return a<K>(n); {above} case C: return c<K>(n);");
            assert_eq!(conditions("__device__ int", &cases), ["K == (A)"], "{above}");
        }
    }

    #[test]
    fn only_device_functions_with_a_written_type_have_tables() {
        for head in ["int /* __device__ */", "__host__ __device__ int", "__device__ auto"] {
            assert!(conditions(head, "case A: return a<K>(n);").is_empty(), "{head}");
        }
        for start in ["#define TABLE(A)", "#define TABLE(A) \\\r\n"] {
            let table = "template <int K> __device__ int f() { switch (K) { case A: return a<K>(); } }";
            assert!(rows_of_tables(format!("{start} {table}").as_bytes()).is_empty());
        }
        let on_argument = b"template <int K> __device__ int f(int n) { switch (n) { case 0: return a<K>(n, n); } }";
        assert!(rows_of_tables(on_argument).is_empty());
    }
}
