//! Splitting text into words, by the rules of a POSIX shell, of Windows, and of nvcc.

use crate::CommandError;
use std::iter::Peekable;
use std::str::Chars;

/// The simple commands of a chain such as `cd x && cc a.c`, each as its words.
pub(crate) type Chain = Vec<Vec<String>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quoting {
    Posix,
    Windows,
}

/// Splits a shell line. Redirections are left out, `$NAME` stays as it is, and command substitution is refused.
///
/// Generators often leave `(`, `;` and `>` unquoted inside a macro's value, so operators count only between words.
pub fn posix(line: &str) -> Result<Vec<Vec<String>>, CommandError> {
    let mut chain = vec![Vec::new()];
    let subshell = line.trim().strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
    let mut chars = subshell.unwrap_or(line).trim_start_matches([' ', '(']).chars().peekable();
    loop {
        while chars.next_if(char::is_ascii_whitespace).is_some() {}
        let mut ahead = chars.clone();
        let redirects =
            matches!((ahead.next(), ahead.next()), (Some('<' | '>'), _) | (Some('1' | '2' | '&'), Some('>')));
        if redirects {
            chars.next();
            while chars.next_if(|c| matches!(c, '>' | '&' | ' ')).is_some() {}
            posix_word(&mut chars)?;
        } else if chars.next_if(|c| matches!(c, '&' | '|' | ';' | ')')).is_some() {
            chain.push(Vec::new());
        } else if chars.peek().is_none() {
            chain.retain(|words| !words.is_empty());
            return Ok(chain);
        } else if let (Some(word), Some(words)) = (posix_word(&mut chars)?, chain.last_mut()) {
            words.push(word);
        }
    }
}

/// The next word, or `None` if there was only a line continuation.
fn posix_word(chars: &mut Peekable<Chars<'_>>) -> Result<Option<String>, CommandError> {
    let mut word: Option<String> = None;
    let mut quote = None;
    loop {
        let mut ahead = chars.clone();
        let ends = match ahead.next() {
            None => true,
            Some(';') => quote.is_none() && ahead.next().is_none_or(|c| c == ' '),
            Some('&') => quote.is_none() && ahead.next() == Some('&'),
            Some(c) => quote.is_none() && c.is_ascii_whitespace(),
        };
        let Some(c) = chars.next_if(|_| !ends) else {
            return quote.map_or(Ok(word), |quote| Err(CommandError::UnclosedQuote(quote)));
        };
        let literal = match (quote, c) {
            (Some(open), _) if open == c => {
                quote = None;
                None
            }
            (Some('\''), _) => Some(c),
            (None, '\'' | '"') => {
                quote = Some(c);
                word.get_or_insert_default();
                None
            }
            (_, '`') => return Err(substitution("`", chars, '`')),
            (_, '$') if chars.peek() == Some(&'(') => return Err(substitution("$", chars, ')')),
            (_, '\\') if chars.next_if_eq(&'\n').is_some() => None,
            (None, '\\') => chars.next(),
            (_, '\\') => chars.next_if(|c| matches!(c, '"' | '\\' | '$' | '`')).or(Some(c)),
            _ => Some(c),
        };
        if let Some(c) = literal {
            word.get_or_insert_default().push(c);
        }
    }
}

fn substitution(open: &str, rest: &mut Peekable<Chars<'_>>, close: char) -> CommandError {
    CommandError::Substitution(format!("{open}{}{close}", rest.take_while(|c| *c != close).collect::<String>()))
}

/// Splits as the Microsoft C runtime does: backslashes are literal except before a double quote.
pub(crate) fn windows(line: &str) -> Vec<String> {
    windows_words(line).collect()
}

pub(crate) fn windows_words(line: &str) -> impl Iterator<Item = String> {
    let mut chars = line.chars().peekable();
    std::iter::from_fn(move || windows_word(&mut chars))
}

fn windows_word(chars: &mut Peekable<Chars<'_>>) -> Option<String> {
    let mut word: Option<String> = None;
    let mut quoted = false;
    while chars.next_if(char::is_ascii_whitespace).is_some() {}
    while let Some(c) = chars.next_if(|c| quoted || !c.is_ascii_whitespace()) {
        let word = word.get_or_insert_default();
        match c {
            '\\' => {
                let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&'\\')).count();
                let before_quote = chars.peek() == Some(&'"');
                word.extend(std::iter::repeat_n('\\', if before_quote { count / 2 } else { count }));
                word.extend(chars.next_if(|_| before_quote && count % 2 == 1));
            }
            '"' if quoted && chars.next_if_eq(&'"').is_some() => word.push('"'),
            '"' => quoted = !quoted,
            _ => word.push(c),
        }
    }
    word
}

/// Splits at unquoted separators. Quotes are removed, and a backslash protects any character.
fn unquote(text: &str, quotes: &[char]) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match quote {
            _ if c == '\\' => word.get_or_insert_default().extend(chars.next()),
            Some(open) if open == c => quote = None,
            None if quotes.contains(&c) => quote = Some(c),
            None if c.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}

/// The words of a gcc or clang `@file`, or of an `-Xcompiler` value, which nvcc hands to a shell.
pub(crate) fn gnu_words(text: &str) -> Vec<String> {
    unquote(text, &['"', '\''])
}

/// The words of an nvcc options file. Single quotes mean nothing there.
pub(crate) fn nvcc_words(text: &str) -> Vec<String> {
    unquote(text, &['"'])
}

/// The words of `NVCC_PREPEND_FLAGS` or `NVCC_APPEND_FLAGS`. Double quotes protect spaces, and stay in the word.
pub(crate) fn nvcc_variable_words(text: &str) -> Vec<String> {
    let mut quoted = false;
    let separates = |c: char| {
        quoted ^= c == '"';
        !quoted && c.is_ascii_whitespace()
    };
    text.split(separates).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Splits the value of an nvcc list option at the commas that no backslash or double quote protects.
pub(crate) fn nvcc_list(value: &str, keep_quotes: bool, quoting: Quoting) -> Vec<String> {
    let mut items = vec![String::new()];
    let mut quoted = false;
    let mut chars = value.chars().peekable();
    while let Some(c) = chars.next() {
        let literal = match c {
            '\\' if quoting == Quoting::Posix => chars.next(),
            '\\' => chars.next_if(|c| matches!(c, ',' | '"')).or(Some(c)),
            '"' => {
                quoted = !quoted;
                keep_quotes.then_some(c)
            }
            ',' if !quoted => {
                items.push(String::new());
                None
            }
            _ => Some(c),
        };
        if let Some(item) = items.last_mut() {
            item.extend(literal);
        }
    }
    items.retain(|item| !item.is_empty());
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn posix_lines() {
        let chain =
            posix("(cd 'a b'; cc -DX=\\\"y\\ z\\\" \"-DP=\\$\\q\" -DL=a;b '' \\\n x.c 2>&1 > log&&true )").unwrap();
        assert_eq!(chain, [&["cd", "a b"][..], &["cc", "-DX=\"y z\"", "-DP=$\\q", "-DL=a;b", "", "x.c"], &["true"]]);
    }

    #[test]
    fn substitutions_are_named() {
        assert!(posix("cc \"$(pkg-config x)\"").unwrap_err().to_string().contains("$(pkg-config x)"));
        assert!(posix("cc '`literal`'").is_ok());
    }

    #[test]
    fn windows_lines() {
        assert_eq!(windows(r#""C:\a b\cl" a\\\"b "c\\" "d""e" """#), [r"C:\a b\cl", r#"a\"b"#, r"c\", "d\"e", ""]);
    }
}
