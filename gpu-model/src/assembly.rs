//! Inline assembly, read from its text, since libclang shows only the operands' expressions.

/// An `asm` statement.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Assembly {
    pub lines: Vec<Line>,
    /// How many of the operands are outputs. They come first.
    pub outputs: usize,
    /// The outputs that start with their old values, as `"+r"` says.
    pub updated: Vec<usize>,
    /// All of its text is written as literals, so that no macro hides an instruction.
    pub is_whole: bool,
}

/// One instruction.
#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    /// Such as `cp.async.ca.shared.global`.
    pub mnemonic: String,
    pub arguments: Vec<Argument>,
    /// The register that guards it, as in `@p`, and whether that is negated.
    pub predicate: Option<(Argument, bool)>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// `%2`.
    Operand(usize),
    /// `[%2 + 16]`. The coordinates of a tensor that may follow its map are left out.
    Memory(Box<Argument>, i64),
    Number(i64),
    /// A register or a label.
    Name(String),
    /// `{%0, %1}` or `_|p`.
    List(Vec<Argument>),
}

impl Assembly {
    /// Reads a statement from text that starts at its keyword.
    pub fn parse(source: &[u8]) -> Self {
        let (mut template, mut updated) = (String::new(), Vec::new());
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
                    if section == 1 && depth == 1 {
                        updated.extend(literal.starts_with('+').then_some(outputs));
                        outputs += 1;
                    }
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
        Self { lines: statements.filter_map(Line::parse).collect(), outputs, updated, is_whole: is_whole && depth > 0 }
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
        let mut predicate = None;
        if let Some(guarded) = text.strip_prefix('@') {
            let (register, rest) = guarded.split_once(char::is_whitespace)?;
            predicate = Some((Argument::parse(register.trim_start_matches('!')), register.starts_with('!')));
            text = rest.trim_start();
        }
        let (mnemonic, arguments) =
            text.split_at(text.find(|c: char| c.is_whitespace() || c == '{' || c == '[').unwrap_or(text.len()));
        if let Some((label, _)) = mnemonic.split_once(':').filter(|(label, _)| !label.contains('.')) {
            return Self::parse(&text[label.len() + 1..]);
        }
        if !mnemonic.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return None;
        }
        Some(Self {
            mnemonic: mnemonic.to_owned(),
            arguments: split(arguments).map(Argument::parse).collect(),
            predicate,
        })
    }

    /// The parts of the mnemonic after the first.
    pub fn qualifiers(&self) -> impl Iterator<Item = &str> {
        self.mnemonic.split('.').skip(1)
    }

    pub fn is_branch(&self) -> bool {
        self.mnemonic.split('.').next() == Some("bra")
    }
}

/// The parts between the commas that are in no brackets.
fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |c: char| {
        depth += i32::from(c == '{' || c == '[') - i32::from(c == '}' || c == ']');
        c == ',' && depth == 0 || depth < 0
    };
    text.split(is_separator).map(str::trim).filter(|word| !word.is_empty())
}

fn number(word: &str) -> Option<i64> {
    match word.trim().strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => word.trim().parse().ok(),
    }
}

impl Argument {
    fn parse(word: &str) -> Self {
        if let Some(inside) = word.strip_prefix('[').and_then(|rest| split(rest).next()) {
            let (base, offset) = inside.split_once('+').unwrap_or((inside, "0"));
            // An offset that is an operand makes the address one that is not known.
            let base = if number(offset).is_some() { Self::parse(base.trim()) } else { Self::List(Vec::new()) };
            return Self::Memory(Box::new(base), number(offset).unwrap_or(0));
        }
        if word.starts_with('{') || word.contains('|') {
            return Self::List(
                word.split(['{', '}', ',', '|'])
                    .map(str::trim)
                    .filter(|part| !part.is_empty())
                    .map(Self::parse)
                    .collect(),
            );
        }
        let operand = word.strip_prefix('%').and_then(|index| index.parse().ok()).map(Self::Operand);
        operand
            .or_else(|| number(word).map(Self::Number))
            .unwrap_or_else(|| Self::Name(word.trim_start_matches('%').to_owned()))
    }

    pub fn is_memory(&self) -> bool {
        matches!(self, Self::Memory(..))
    }

    /// The registers that an instruction sets if this is its first argument.
    pub fn registers(&self) -> &[Self] {
        match self {
            Self::List(registers) => registers,
            Self::Memory(..) | Self::Number(_) => &[],
            register => std::slice::from_ref(register),
        }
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
        assert_eq!((assembly.outputs, &assembly.updated[..]), (2, &[1][..]));
        let load = vec![
            Argument::List(vec![Argument::Operand(0), Argument::Operand(1)]),
            Argument::Memory(Box::new(Argument::Operand(2)), 16),
        ];
        let expected = [
            Line {
                mnemonic: "ld.shared.v2.b32".into(),
                arguments: load,
                predicate: Some((Argument::Name("p".into()), false)),
            },
            Line { mnemonic: "bar.sync".into(), arguments: vec![Argument::Number(0)], predicate: None },
        ];
        assert_eq!(assembly.lines, expected);
    }
}
