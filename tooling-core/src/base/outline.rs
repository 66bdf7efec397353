//! A source file as statements and the functions around them, read without a compiler.
//!
//! It serves where there is only text: to name a finding so that formatting does not matter, and to say which code a
//! job did not see.

use regex::bytes::Regex;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

/// A comment, a literal or a continued line at the start of a text.
static ENCLOSED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)\A(?://(?:\\\r?\n|[^\r\n])*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|\\\r?\n)"#)
        .expect("the pattern is valid")
});
/// Words before a parenthesis that do not name a function.
const DECORATIONS: &str = "__launch_bounds__ __attribute__ __declspec __align__ __cluster_dims__ __maxnreg__ alignas \
    decltype noexcept requires sizeof";

pub(crate) struct Statement {
    pub(crate) bytes: Range<usize>,
    /// Its tokens, without comments.
    tokens: Vec<Range<usize>>,
    /// The function that it is in or is the head of, with its classes and namespaces. Empty outside functions.
    pub(crate) function: Arc<str>,
    /// The same, or else the name of the function template whose explicit specialisation it is in.
    pub(crate) owner: Arc<str>,
    pub(crate) is_directive: bool,
}

/// The statements are in the order of their starts.
pub(crate) struct Outline(pub(crate) Vec<Statement>);

#[derive(Clone)]
struct Scope {
    name: Arc<str>,
    is_in_function: bool,
    specialised: Option<Arc<str>>,
    /// The parentheses that were open at its brace, as around a lambda.
    parentheses: usize,
}

#[derive(Default)]
struct Reader<'t> {
    text: &'t [u8],
    statements: Vec<Statement>,
    tokens: Vec<Range<usize>>,
    scopes: Vec<Scope>,
    parentheses: usize,
    /// The scopes at each open `#if`. Its arms may each open the same brace.
    conditionals: Vec<Vec<Scope>>,
}

impl Statement {
    pub(crate) fn tokens<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = &'t [u8]> + Clone {
        self.tokens.iter().map(|token| &text[token.clone()])
    }

    /// The tokens with nothing between them. A string that a formatter has split reads as one.
    pub(crate) fn code(&self, text: &[u8]) -> String {
        String::from_utf8_lossy(&self.tokens(text).collect::<Vec<_>>().concat()).replace("\"\"", "")
    }
}

/// Each comment, literal, word, line's end and other character. A pattern for all would take most of a run from the cache.
fn tokens(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(|byte| !b" \t\x0b\x0c".contains(byte))?;
        let rest = &text[start..];
        let length = match rest[0] {
            b'/' | b'"' | b'\'' | b'\\' => ENCLOSED.find(rest).map_or(1, |found| found.len()),
            _ => rest.iter().take_while(|byte| is_in_word(byte)).count().max(1),
        };
        end = start + length;
        Some(start..end)
    })
}

impl Outline {
    pub(crate) fn of(text: &[u8]) -> Self {
        let mut reader = Reader { text, ..Reader::default() };
        let (mut directive, mut is_line_start) = (None::<Vec<Range<usize>>>, true);
        for token in tokens(text) {
            let bytes = &text[token.clone()];
            match bytes {
                [b'/', b'/' | b'*', ..] | [b'\\', _, ..] | b"\xEF\xBB\xBF" => continue,
                b"\n" | b"\r" => directive.take().into_iter().for_each(|tokens| reader.end_directive(tokens)),
                b"#" if is_line_start => directive = Some(vec![token]),
                _ => match &mut directive {
                    Some(tokens) => tokens.push(token),
                    None => reader.add(token),
                },
            }
            is_line_start = matches!(bytes, b"\n" | b"\r");
        }
        directive.into_iter().for_each(|tokens| reader.end_directive(tokens));
        reader.end_statement();
        reader.statements.sort_by_key(|statement| statement.bytes.start);
        Self(reader.statements)
    }

    /// The position of the statement that holds an offset, or else of the one before it.
    pub(crate) fn position(&self, offset: usize) -> Option<usize> {
        let started = &self.0[..self.0.partition_point(|statement| statement.bytes.start <= offset)];
        let is_around = |statement: &Statement| !statement.is_directive || statement.bytes.contains(&offset);
        started.iter().rposition(is_around)
    }
}

impl Reader<'_> {
    fn add(&mut self, token: Range<usize>) {
        let first = self.text[token.start];
        self.tokens.push(token);
        match first {
            b'(' => self.parentheses += 1,
            b')' => self.parentheses = self.parentheses.saturating_sub(1),
            b';' if self.parentheses == 0 => self.end_statement(),
            b'{' => {
                let scope = self.opened_scope();
                self.scopes.push(scope);
                self.parentheses = 0;
                self.end_statement();
            }
            b'}' => {
                self.end_statement();
                self.parentheses = self.scopes.pop().map_or(0, |scope| scope.parentheses);
            }
            _ => {}
        }
    }

    fn push(&mut self, tokens: Vec<Range<usize>>, is_directive: bool) {
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return };
        let function = match self.scopes.last() {
            Some(scope) if scope.is_in_function => scope.name.clone(),
            _ => Arc::default(),
        };
        let owner = self.scopes.last().and_then(|scope| scope.specialised.clone()).unwrap_or_else(|| function.clone());
        self.statements.push(Statement { bytes: first.start..last.end, tokens, function, owner, is_directive });
    }

    fn end_statement(&mut self) {
        let tokens = std::mem::take(&mut self.tokens);
        self.push(tokens, false);
    }

    fn end_directive(&mut self, tokens: Vec<Range<usize>>) {
        match tokens.get(1).map(|word| &self.text[word.clone()]) {
            Some([b'i', b'f', ..]) => self.conditionals.push(self.scopes.clone()),
            Some([b'e', b'l', ..]) if let Some(before) = self.conditionals.last() => self.scopes.clone_from(before),
            Some(b"endif") => _ = self.conditionals.pop(),
            _ => {}
        }
        self.push(tokens, true);
    }

    /// The scope of the brace that the current statement ends in.
    fn opened_scope(&self) -> Scope {
        let (outer, parentheses) = (self.scopes.last(), self.parentheses);
        if let Some(function) = outer.filter(|outer| outer.is_in_function) {
            return Scope { parentheses, ..function.clone() };
        }
        let head: Vec<_> = self.tokens.iter().map(|token| String::from_utf8_lossy(&self.text[token.clone()])).collect();
        let head: Vec<&str> = head.iter().map(|token| &**token).collect();
        let function = function_name(&head);
        let is_in_function = function.is_some();
        let inherited = outer.and_then(|outer| outer.specialised.clone());
        let specialised = inherited.or_else(|| specialised_name(&head).filter(|_| !is_in_function).map(Arc::from));
        let keyword = head.iter().rposition(|word| ["namespace", "struct", "class", "union"].contains(word));
        let own = function.or_else(|| Some(head.get(keyword? + 1).filter(|word| is_word(word))?.to_string()));
        let names = outer.map(|outer| outer.name.to_string()).into_iter().chain(own).filter(|name| !name.is_empty());
        Scope { name: names.collect::<Vec<_>>().join("::").into(), is_in_function, specialised, parentheses }
    }
}

/// The `sum` of `template <> int sum<int>(int x) {`.
fn specialised_name<'h>(head: &[&'h str]) -> Option<&'h str> {
    let rest = head.strip_prefix(&["template", "<", ">"])?;
    let end = rest.windows(2).position(|pair| pair == [">", "("])?;
    let mut depth = 0;
    let start = rest[..=end].iter().rposition(|token| {
        depth += i32::from(*token == ">") - i32::from(*token == "<");
        depth == 0
    })?;
    rest[..start].last().copied()
}

fn is_word(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// The name before a head's list of parameters, with the classes that are written before it.
fn function_name(head: &[&str]) -> Option<String> {
    let (mut parentheses, mut template_brackets) = (0usize, 0usize);
    for (index, &token) in head.iter().enumerate() {
        let before = index.checked_sub(1).map_or("", |before| head[before]);
        let is_outermost = parentheses == 0 && template_brackets == 0;
        match token {
            "operator" if is_outermost => return Some(token.to_owned()),
            "(" if is_outermost && is_word(before) && !DECORATIONS.split(' ').any(|word| word == before) => {
                let mut start = index - 1;
                while start >= 3 && head[start - 2..start] == [":", ":"] && is_word(head[start - 3]) {
                    start -= 3;
                }
                return Some(head[start..index].concat());
            }
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            "<" if parentheses == 0 => template_brackets += 1,
            ">" if parentheses == 0 => template_brackets = template_brackets.saturating_sub(1),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::Outline;

    fn at(text: &str, marker: &str) -> (String, String) {
        let outline = Outline::of(text.as_bytes());
        let statement = &outline.0[outline.position(text.find(marker).unwrap()).unwrap()];
        (statement.function.to_string(), statement.code(text.as_bytes()))
    }

    #[test]
    fn a_place_is_named_by_its_function_and_its_statement() {
        let text = "namespace n { template <int N = f(1)> __global__ void __launch_bounds__(N) k(int *p) {\n\
            #if A\n if (a) {\n#else\n if (b) {\n#endif\n for (int i = 0; // }\n i < 3; ++i) first(\"a\" \"b\"); } }\n\
            void S::m() { run([&] { second(); }, 1); third(); } }";
        assert_eq!(at(text, "first"), ("n::k".to_owned(), "for(inti=0;i<3;++i)first(\"ab\");".to_owned()));
        assert_eq!(at(text, "second"), ("n::S::m".to_owned(), "second();".to_owned()));
        assert_eq!(at(text, "third"), ("n::S::m".to_owned(), "third();".to_owned()));
    }
}
