//! The conditions that the settings' `Requires` states of a function, such as `n % 128 == 0` or `size(out) >= n`.

use regex::Regex;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// A condition has at most this many tokens, which also bounds how deeply it nests.
const MAX_TOKENS: usize = 200;
/// The binary operators, from the loosest to the tightest, as in C++.
const LEVELS: [&[&str]; 6] = [&["||"], &["&&"], &["==", "!="], &["<", ">", "<=", ">="], &["+", "-"], &["*", "/", "%"]];
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\w.]+|\|\||&&|[=!<>]=|\S").expect("the pattern is valid"));

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression {
    Number(i64),
    /// A parameter, a field of one such as `shape.rows`, or a size of the launch such as `blockDim.x`.
    Name(String),
    /// The number of elements from a pointer to the end of its buffer.
    Size(String),
    Binary(&'static str, Box<[Expression; 2]>),
}

/// A condition with its text, which is how it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Condition {
    pub text: String,
    pub expression: Expression,
}

#[derive(Clone, Debug)]
pub struct Precondition {
    /// With or without its namespaces and its class.
    pub function: String,
    pub condition: Condition,
}

impl From<Condition> for String {
    fn from(condition: Condition) -> Self {
        condition.text
    }
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let tokens: Vec<_> = TOKEN.find_iter(&text).map(|token| token.as_str()).collect();
        if tokens.len() > MAX_TOKENS {
            return Err(format!("a condition of `Requires` has more than {MAX_TOKENS} tokens"));
        }
        let mut parser = Parser(&tokens);
        match (parser.binary(0), parser.0.first()) {
            (Some(expression), None) => Ok(Self { text: text.trim().to_owned(), expression }),
            (_, Some(token)) => Err(format!("the condition '{text}' cannot be read at '{token}'")),
            (None, None) => Err(format!("the condition '{text}' ends too early")),
        }
    }
}

/// The tokens that are left. After a failure, the first is the one that was not expected.
struct Parser<'t>(&'t [&'t str]);

impl<'t> Parser<'t> {
    fn take<T>(&mut self, read: impl Fn(&'t str) -> Option<T>) -> Option<T> {
        let (first, rest) = self.0.split_first()?;
        let value = read(first)?;
        self.0 = rest;
        Some(value)
    }

    fn symbol(&mut self, wanted: &[&'static str]) -> Option<&'static str> {
        self.take(|token| wanted.iter().copied().find(|symbol| *symbol == token))
    }

    fn name(&mut self) -> Option<String> {
        self.take(|token| token.starts_with(|c: char| c.is_alphabetic() || c == '_').then(|| token.to_owned()))
    }

    fn binary(&mut self, level: usize) -> Option<Expression> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.symbol(operators) {
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Some(left)
    }

    fn operand(&mut self) -> Option<Expression> {
        if let Some(operator) = self.symbol(&["-", "!"]) {
            let operator = if operator == "!" { "==" } else { operator };
            return Some(Expression::Binary(operator, Box::new([Expression::Number(0), self.operand()?])));
        }
        if self.symbol(&["("]).is_some() {
            let inner = self.binary(0)?;
            return self.symbol(&[")"]).and(Some(inner));
        }
        if let ["size", "(", rest @ ..] = self.0 {
            self.0 = rest;
            let pointer = self.name()?;
            return self.symbol(&[")"]).and(Some(Expression::Size(pointer)));
        }
        self.take(|token| token.parse().ok()).map(Expression::Number).or_else(|| self.name().map(Expression::Name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Expression, String> {
        Condition::try_from(text.to_owned()).map(|condition| condition.expression)
    }

    #[test]
    fn operators_bind_as_in_cpp() {
        assert_eq!(read("a + b * 2 <= size(out) && !c"), read("((a + (b * 2)) <= size(out)) && (0 == c)"));
        assert_eq!(read("a - b - c"), read("(a - b) - c"));
        assert_ne!(read("a - b - c"), read("a - (b - c)"));
    }

    #[test]
    fn a_mistake_is_named() {
        assert_eq!(read("n = 3"), Err("the condition 'n = 3' cannot be read at '='".to_owned()));
        assert_eq!(read("size(out) >="), Err("the condition 'size(out) >=' ends too early".to_owned()));
        assert!(read(&"(".repeat(100_000)).is_err_and(|why| why.contains("more than 200 tokens")));
    }
}
