//! Reading C++ text by its brackets, commas and comments, where the tree has no positions to offer.

use regex::bytes::Regex;
use std::ops::Range;
use std::sync::LazyLock;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r"//[^\r\n]*|/\*(?s:.*?)\*/";
    let literal = r#""(?:[^"\\\n]|\\\r\n|\\(?s:.))*"|'(?:[^'\\\n]|\\.)*'|\.?[0-9](?:[eEpP][-+]|[\w.'])*"#;
    let operator = r"<<<|>>>|\.\.\.|::|->|\+\+|--|&&|\|\||<<=?|>>=?|[-+*/%&|^<>=!]=";
    Regex::new(&format!(r"(?-u){comment}|{literal}|[\w\x80-\xff]+|{operator}|[^\s\\]")).expect("the pattern is valid")
});

#[derive(Clone, Copy)]
pub(crate) struct Token<'t> {
    pub(crate) start: usize,
    pub(crate) text: &'t [u8],
}

impl Token<'_> {
    pub(crate) fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub(crate) fn is_comment(self) -> bool {
        self.text.starts_with(b"//") || self.text.starts_with(b"/*")
    }

    pub(crate) fn is_word(self) -> bool {
        self.text[0].is_ascii_alphanumeric() || self.text[0] == b'_' || !self.text[0].is_ascii()
    }

    /// 1 if it opens a bracket, and -1 if it closes one.
    pub(crate) fn nesting(self) -> i32 {
        i32::from(matches!(self.text, b"(" | b"[" | b"{")) - i32::from(matches!(self.text, b")" | b"]" | b"}"))
    }
}

pub(crate) fn with_comments(text: &[u8], from: usize) -> impl Iterator<Item = Token<'_>> {
    let mut position = from;
    std::iter::from_fn(move || {
        let found = TOKEN.find(text.get(position..)?)?;
        let start = position + found.start();
        position = start + raw_string_length(&text[start..]).unwrap_or(found.len());
        Some(Token { start, text: &text[start..position] })
    })
}

/// The length of the raw string that a text starts with. It ends at a mark of its own choice, which no pattern can find.
fn raw_string_length(text: &[u8]) -> Option<usize> {
    let prefix =
        ["R\"", "u8R\"", "uR\"", "UR\"", "LR\""].into_iter().find(|prefix| text.starts_with(prefix.as_bytes()))?;
    let rest = &text[prefix.len()..];
    let end = [b")", &rest[..memchr::memchr(b'(', rest)?], b"\""].concat();
    Some(prefix.len() + memchr::memmem::find(rest, &end)? + end.len())
}

pub(crate) fn tokens(text: &[u8], from: usize) -> impl Iterator<Item = Token<'_>> {
    with_comments(text, from).filter(|token| !token.is_comment())
}

/// The names, numbers and operators of a short expression, such as the condition of an `#if`.
pub(crate) fn words(mut text: &str) -> impl Iterator<Item = &str> {
    const PAIRS: [&str; 8] = ["||", "&&", "<<", ">>", "==", "!=", "<=", ">="];
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    std::iter::from_fn(move || {
        let rest = text.trim_start();
        let length = match rest.chars().next()? {
            first if is_in_word(first) => rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len()),
            _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
            first => first.len_utf8(),
        };
        let (word, after) = rest.split_at(length);
        text = after;
        Some(word)
    })
}

/// What lies between two brackets.
pub(crate) struct List {
    pub(crate) inside: Range<usize>,
    pub(crate) items: Vec<Range<usize>>,
    /// Just past the closing bracket.
    pub(crate) end: usize,
}

/// The list that `(`, `{` or `<<<` opens as the first token from an offset on.
pub(crate) fn list_at(text: &[u8], from: usize) -> Option<List> {
    let mut rest = tokens(text, from);
    let open = rest.next()?;
    let close: &[u8] = match open.text {
        b"(" => b")",
        b"{" => b"}",
        b"<<<" => b">>>",
        _ => return None,
    };
    let (mut items, mut item, mut depth) = (Vec::new(), None::<Range<usize>>, 0);
    // The end of the template arguments that the last `<` opened, whose commas part nothing.
    let mut angles_end = 0;
    for token in rest {
        let is_outermost = depth == 0 && token.start >= angles_end;
        if is_outermost && (token.text == close || token.text == b",") {
            items.extend(item.take());
            if token.text == close {
                return Some(List { inside: open.end()..token.start, items, end: token.end() });
            }
            continue;
        }
        if is_outermost && token.text == b"<" {
            angles_end = template_arguments_end(text, token.start).unwrap_or(0);
        }
        depth += token.nesting();
        item.get_or_insert(token.start..0).end = token.end();
    }
    None
}

/// Where the `<...>` at an offset ends, if what follows it shows that it is no pair of comparisons.
pub(crate) fn template_arguments_end(text: &[u8], from: usize) -> Option<usize> {
    let mut rest = tokens(text, from);
    rest.next().filter(|first| first.text == b"<")?;
    let (mut angles, mut depth) = (1, 0);
    while let Some(token) = rest.next() {
        depth += token.nesting();
        match token.text {
            b";" => return None,
            _ if depth < 0 => return None,
            _ if depth > 0 => {}
            b"<" => angles += 1,
            b">" | b">>" | b">>>" => angles -= token.text.len() as i32,
            _ => {}
        }
        if angles <= 0 {
            let may_follow = |next: Token<'_>| matches!(next.text, b"(" | b"{" | b"::" | b"<<<" | b"," | b")" | b";");
            return (angles == 0 && rest.next().is_none_or(may_follow)).then(|| token.end());
        }
    }
    None
}

/// Where the scopes start that are written right before the name at an offset, as in `::cub::` or `Box<int>::`.
pub(crate) fn scope_start(text: &[u8], name: usize) -> usize {
    let mut before = &text[..name];
    while let Some(mut scope) = before.strip_suffix(b"::") {
        if scope.ends_with(b">") {
            let mut depth = 0;
            let open = scope.iter().rposition(|byte| {
                depth += i32::from(*byte == b'>') - i32::from(*byte == b'<');
                depth == 0 || b";{}".contains(byte)
            });
            scope = open.filter(|open| scope[*open] == b'<').map_or(scope, |open| &scope[..open]);
        }
        let word = scope.iter().rev().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        before = &scope[..scope.len() - word];
    }
    before.len()
}

#[cfg(test)]
mod tests {
    use super::list_at;

    fn items(text: &str) -> Vec<&str> {
        list_at(text.as_bytes(), 0).unwrap().items.into_iter().map(|item| &text[item]).collect()
    }

    #[test]
    fn only_the_outermost_commas_part_a_list() {
        assert_eq!(
            items("(f(a, b), \"),\" /* , */, pair<int, 2>(), a < b, c > d)"),
            ["f(a, b)", "\"),\"", "pair<int, 2>()", "a < b", "c > d"]
        );
        assert_eq!(items("<<<n >> 2, size<T, 4>::value>>>(x)"), ["n >> 2", "size<T, 4>::value"]);
        assert!(items("( )").is_empty());
    }
}
