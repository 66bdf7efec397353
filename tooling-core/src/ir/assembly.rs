//! Inline assembly, read from its text, since libclang shows only the operands' expressions.

use super::{Sort, ValueId};

/// An `asm` statement.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Assembly {
    pub lines: Vec<Line>,
    /// How many of the operands are outputs. They come first.
    pub outputs: usize,
    /// All of its text is written as literals, so that no macro hides an instruction.
    pub is_whole: bool,
}

/// One instruction.
#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    /// Such as `cp.async.ca.shared.global`.
    pub mnemonic: String,
    pub arguments: Vec<Argument>,
    /// It is under a predicate, such as `@p`.
    pub is_conditional: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Argument {
    /// `%2`.
    Operand(usize),
    /// `[%2 + 16]`.
    Memory {
        operand: usize,
        offset: i64,
    },
    Number(i64),
    /// A register or a label.
    Name(String),
}

/// What the C++ code gives an `asm` statement.
#[derive(Clone, Copy)]
pub struct Operand {
    pub value: ValueId,
    /// The type and size of what an output's address points to.
    pub sort: Sort,
    pub bytes: u64,
}

impl Assembly {
    /// Reads a statement from text that starts at its keyword.
    pub(super) fn parse(source: &[u8]) -> Self {
        let mut template = String::new();
        let (mut section, mut depth, mut outputs) = (0, 0, 0);
        let (mut rest, mut is_whole) = (source, true);
        while let Some((&byte, after)) = rest.split_first() {
            rest = after;
            match byte {
                b'"' => {
                    let literal = take_literal(&mut rest);
                    if section == 0 {
                        template += &literal;
                    }
                    outputs += usize::from(section == 1 && depth == 1);
                }
                b'/' if rest.starts_with(b"/") => rest = skip_past(rest, b"\n"),
                b'/' if rest.starts_with(b"*") => rest = skip_past(rest, b"*/"),
                b'(' => depth += 1,
                b')' if depth <= 1 => break,
                b')' => depth -= 1,
                b':' if depth == 1 => section += 1,
                _ => is_whole &= depth == 0 || section > 0 || !byte.is_ascii_alphabetic(),
            }
        }
        let statements = template.lines().flat_map(|line| line.split("//").next()).flat_map(|line| line.split(';'));
        Self { lines: statements.filter_map(Line::parse).collect(), outputs, is_whole: is_whole && depth > 0 }
    }
}

fn skip_past<'t>(text: &'t [u8], end: &[u8]) -> &'t [u8] {
    memchr::memmem::find(text, end).map_or(&[], |at| &text[at + end.len()..])
}

/// Takes a string literal whose opening quote is already read.
fn take_literal(rest: &mut &[u8]) -> String {
    let mut literal = String::new();
    let mut bytes = rest.iter();
    while let Some(&byte) = bytes.next() {
        literal.push(match byte {
            b'"' => break,
            b'\\' if bytes.next() == Some(&b'n') => '\n',
            b'\\' => ' ',
            _ => char::from(byte),
        });
    }
    *rest = bytes.as_slice();
    literal
}

impl Line {
    fn parse(statement: &str) -> Option<Self> {
        let mut text = statement.trim_start_matches(|c: char| c.is_whitespace() || c == '{' || c == '}');
        let is_conditional = text.starts_with('@');
        if is_conditional {
            text = text.split_once(char::is_whitespace)?.1.trim_start();
        }
        let (mnemonic, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        if mnemonic.ends_with(':') {
            return Self::parse(arguments);
        }
        if !mnemonic.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return None;
        }
        let arguments =
            arguments.split(',').map(|word| word.trim_matches([' ', '{', '}'])).filter(|word| !word.is_empty());
        Some(Self {
            mnemonic: mnemonic.to_owned(),
            arguments: arguments.map(Argument::parse).collect(),
            is_conditional,
        })
    }
}

fn number(word: &str) -> Option<i64> {
    match word.trim().strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => word.trim().parse().ok(),
    }
}

impl Argument {
    fn parse(word: &str) -> Self {
        let operand = |word: &str| word.trim().strip_prefix('%')?.parse().ok();
        let memory = || {
            let inside = word.strip_prefix('[')?.strip_suffix(']')?;
            let (base, offset) = inside.split_once('+').unwrap_or((inside, "0"));
            Some(Self::Memory { operand: operand(base)?, offset: number(offset)? })
        };
        let known = operand(word).map(Self::Operand).or_else(memory).or_else(|| number(word).map(Self::Number));
        known.unwrap_or_else(|| Self::Name(word.trim_start_matches('%').to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_instructions_operands_and_predicates() {
        let source = br#"asm volatile("{ .reg .pred p;\n" // a comment with "quotes"
            "  @p ld.shared.v2.b32 {%0, %1}, [%2 + 16];\n\tWAIT: bar.sync 0; }" : "=r"(f(a)), "+r"(b) : "r"(ns::c)); next("x");"#;
        let assembly = Assembly::parse(source);
        assert_eq!(assembly.outputs, 2);
        let load = vec![Argument::Operand(0), Argument::Operand(1), Argument::Memory { operand: 2, offset: 16 }];
        let expected = [
            Line { mnemonic: "ld.shared.v2.b32".into(), arguments: load, is_conditional: true },
            Line { mnemonic: "bar.sync".into(), arguments: vec![Argument::Number(0)], is_conditional: false },
        ];
        assert_eq!(assembly.lines, expected);
    }
}
