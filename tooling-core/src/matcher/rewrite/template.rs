//! Text in which `${name}` or `${name.part}` stands for the source of a bound node.

use super::precedence::protected;
use super::stretch::{Piece, Selector, Stretch, as_written_in};
use crate::matcher::item::Item;
use crate::matcher::{Match, Matcher};
use crate::syntax::ast::Kind;

/// Each selector with the text before it, and the text after the last.
pub(in crate::matcher) struct Template(Vec<(String, Selector)>, String);

impl Template {
    /// `$$` is a dollar sign.
    pub(super) fn parse(template: &str, matcher: &Matcher) -> Result<Self, String> {
        let (mut parsed, mut rest) = (Self(Vec::new(), String::new()), template);
        while let Some((text, after)) = rest.split_once('$') {
            parsed.1.push_str(text);
            if let Some(after) = after.strip_prefix('$') {
                parsed.1.push('$');
                rest = after;
                continue;
            }
            let reference = after.strip_prefix('{').and_then(|inside| inside.split_once('}'));
            let (name, after) = reference.ok_or("expected ${name} for a bound node, or $$ for a dollar sign")?;
            parsed.0.push((std::mem::take(&mut parsed.1), Selector::parse(name, matcher)?));
            rest = after;
        }
        parsed.1.push_str(rest);
        Ok(parsed)
    }

    /// A message may hold any text, so only what names a bound node is replaced.
    pub(in crate::matcher) fn fill_message(message: &str, matcher: &Matcher, found: &Match<'_>) -> String {
        let (mut filled, mut parts) = (String::new(), message.split("${"));
        filled.extend(parts.next());
        for part in parts {
            match part.split_once('}').and_then(|(name, rest)| Some((Selector::parse(name, matcher).ok()?, rest))) {
                Some((selector, rest)) => filled.extend([&described(&selector, found), rest]),
                None => filled.extend(["${", part]),
            }
        }
        filled
    }

    pub(super) fn fill<'u>(&self, found: &Match<'u>, target: &Stretch<'u>) -> Result<String, String> {
        let mut filled = String::new();
        let texts_after = self.0.iter().skip(1).map(|(text, _)| text).chain([&self.1]);
        let mut skips_comma = false;
        let push = |filled: &mut String, text: &str, skips_comma: bool| match text.trim_start().strip_prefix(',') {
            Some(rest) if skips_comma => filled.push_str(rest.trim_start()),
            _ => filled.push_str(text),
        };
        for ((before, selector), after) in self.0.iter().zip(texts_after) {
            push(&mut filled, before, std::mem::take(&mut skips_comma));
            let text = source(selector, found, target)?;
            match (&selector.piece, selector.item(found)?) {
                // A list with nothing in it takes one comma along.
                (Piece::Arguments(_), _) if text.trim().is_empty() => match filled.trim_end().strip_suffix(',') {
                    Some(kept) => filled.truncate(kept.len()),
                    None => skips_comma = true,
                },
                (Piece::Setting(_), _) if text.is_empty() => filled.push('0'),
                (Piece::Arguments(Some(range)), _) if range.len() == 1 => filled += &protected(text, &filled, after),
                (Piece::Whole | Piece::Setting(_), Item::Code(node)) if node.kind().is_expression() => {
                    filled += &protected(text, &filled, after)
                }
                _ => filled += &text,
            }
        }
        push(&mut filled, &self.1, skips_comma);
        Ok(filled)
    }
}

fn described(selector: &Selector, found: &Match<'_>) -> String {
    match (selector.item(found), &selector.piece) {
        (Ok(item), Piece::Whole) => item.describe(),
        (Ok(item), Piece::Name) if item.decl().is_some() => item.describe(),
        (Ok(Item::Code(node)), Piece::Name)
            if node.kind() == Kind::TypeRef
                && let Some(ty) = node.decl() =>
        {
            ty.name().to_owned()
        }
        (Ok(Item::Code(node)), Piece::Name) if !node.name().is_empty() => node.name(),
        _ => selector
            .find(found)
            .map(|stretch| stretch.text().split_whitespace().collect::<Vec<_>>().join(" "))
            .unwrap_or_default(),
    }
}

/// The text that a selector stands for in an edit of `target`.
fn source<'u>(selector: &Selector, found: &Match<'u>, target: &Stretch<'u>) -> Result<String, String> {
    let item = selector.item(found)?;
    let in_macro = || format!("'{}' is part of a macro", selector.bound);
    let Some(node) = item.node() else { return Ok(item.describe()) };
    if selector.piece == Piece::Name && item.decl().is_some() {
        return Ok(item.describe());
    }
    if selector.piece == Piece::Whole {
        if let Some(macro_use) = target.macro_use {
            return Ok(as_written_in(node, macro_use).ok_or_else(in_macro)?.text());
        }
        // Matchers skip parentheses, and the ones that were written stay with what they hold.
        let mut wrappers = node.ancestors().take_while(|outer| matches!(outer.kind(), Kind::Paren | Kind::Implicit));
        let parenthesised = wrappers.find(|outer| outer.kind() == Kind::Paren);
        if Some(node) != target.node
            && let Some(text) = parenthesised.and_then(|outer| outer.source())
        {
            return Ok(text.to_owned());
        }
    }
    let stretch = selector.find(found).map_err(|why| why.replacen("it is", &format!("'{}' is", selector.bound), 1))?;
    // A macro's body names its parameters, which mean nothing elsewhere.
    if stretch.macro_use == target.macro_use { Ok(stretch.text()) } else { Err(in_macro()) }
}
