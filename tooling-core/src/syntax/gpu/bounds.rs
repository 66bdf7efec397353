//! The values of `__launch_bounds__` and `__cluster_dims__`, for which libclang has no call.

use crate::base::tokens::words;
use crate::syntax::ast::{Decl, Kind};
use crate::syntax::sys::{TemplateArgument, Walk};
use std::iter::Peekable;

const ANNOTATION: &str = "gpu-tidy:bounds ";
const CLUSTER_ANNOTATION: &str = "gpu-tidy:cluster ";
const MAX_CLUSTER: i64 = 16;
const MAX_MENTIONS: usize = 32;
const MAX_TEXT: usize = 400;

/// The arguments of a kernel's `__launch_bounds__`, as they are written.
pub(super) fn written(kernel: Decl<'_>) -> Option<String> {
    annotation(kernel, ANNOTATION)
}

/// The sizes in a kernel's `__cluster_dims__`.
pub(super) fn cluster(kernel: Decl<'_>) -> Option<[i64; 3]> {
    let (text, mut sizes) = (annotation(kernel, CLUSTER_ANNOTATION).filter(|text| text.len() <= MAX_TEXT)?, [1; 3]);
    for (size, argument) in sizes.iter_mut().zip(text.split(',')) {
        let mut tokens = words(argument).peekable();
        *size = sum(&mut tokens, kernel).filter(|size| (1..=MAX_CLUSTER).contains(size) && tokens.next().is_none())?;
    }
    Some(sizes).filter(|[x, y, z]| x * y * z <= MAX_CLUSTER)
}

fn annotation(kernel: Decl<'_>, start: &str) -> Option<String> {
    let mut text = None;
    kernel.cursor().walk(|child, _| {
        text = (child.kind() == clang_sys::CXCursor_AnnotateAttr)
            .then(|| child.spelling().strip_prefix(start).map(str::to_owned))
            .flatten();
        if text.is_some() || Kind::from_raw(child.kind()) == Kind::Block { Walk::Stop } else { Walk::Over }
    });
    text
}

/// The prelude spells the bound as an array's size, which clang prints evaluated. It prints no attribute of a
/// template, so the prelude also keeps the bound's text, and plain arithmetic in that is evaluated here.
pub(super) fn max_threads(kernel: Decl<'_>) -> Option<u64> {
    let text = written(kernel)?;
    let printed = || {
        kernel
            .printed()
            .split_once("sizeof(__gpu_tidy_bound[")?
            .1
            .split_once(']')?
            .0
            .parse::<i64>()
            .ok()
            .map(|size| size - 1)
    };
    // Only plain arithmetic is worth looking names up for.
    let is_arithmetic = |text: &&str| text.len() <= MAX_TEXT && !text.contains([':', '<', '?', '.']);
    let computed = || {
        let mut tokens = words(Some(first_argument(&text)).filter(is_arithmetic)?).peekable();
        let value = sum(&mut tokens, kernel)?;
        tokens.next().is_none().then_some(value)
    };
    u64::try_from(printed().or_else(computed)?).ok().filter(|threads| *threads > 0)
}

fn first_argument(arguments: &str) -> &str {
    let mut depth = 0;
    let ends = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    arguments.split(ends).next().unwrap_or(arguments)
}

fn sum<'t>(tokens: &mut Peekable<impl Iterator<Item = &'t str>>, kernel: Decl<'_>) -> Option<i64> {
    let mut total = product(tokens, kernel)?;
    while let Some(sign) = tokens.next_if(|token| matches!(*token, "+" | "-")) {
        let term = product(tokens, kernel)?;
        total = if sign == "+" { total.checked_add(term) } else { total.checked_sub(term) }?;
    }
    Some(total)
}

fn product<'t>(tokens: &mut Peekable<impl Iterator<Item = &'t str>>, kernel: Decl<'_>) -> Option<i64> {
    let (mut total, mut operator) = (1i64, "*");
    loop {
        let factor = match tokens.next()? {
            "(" => {
                let inner = sum(tokens, kernel)?;
                (tokens.next() == Some(")")).then_some(inner)
            }
            _ if tokens.peek() == Some(&"(") => None,
            word => word.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok().or_else(|| named_value(word, kernel)),
        }?;
        total = if operator == "*" { total.checked_mul(factor) } else { total.checked_div(factor) }?;
        let Some(next) = tokens.next_if(|token| matches!(*token, "*" | "/")) else { return Some(total) };
        operator = next;
    }
}

/// A template argument, or a global constant that the kernel's file names anywhere.
fn named_value(name: &str, kernel: Decl<'_>) -> Option<i64> {
    let parameters = kernel
        .pattern()
        .node()
        .children()
        .filter(|child| matches!(child.kind(), Kind::TypeParameter | Kind::ValueParameter | Kind::OtherDecl));
    match parameters.zip(kernel.template_arguments()).find(|(parameter, _)| parameter.name() == name) {
        Some((_, TemplateArgument::Integer(value))) => Some(value),
        Some(_) => None,
        None => {
            let key = (kernel.pattern(), name.to_owned());
            let known = kernel.unit().named_constants.borrow().get(&key).copied();
            let value = known.unwrap_or_else(|| global_constant(name, key.0));
            kernel.unit().named_constants.borrow_mut().insert(key, value);
            value
        }
    }
}

/// libclang cannot look a name up, but it says what the text at a place refers to.
fn global_constant(name: &str, kernel: Decl<'_>) -> Option<i64> {
    let (unit, place) = (kernel.unit(), kernel.cursor().position().in_file()?);
    let text = unit.contents(place.file);
    let mut mentions: Vec<_> = memchr::memmem::find_iter(text, name).collect();
    mentions.sort_by_key(|offset| offset.abs_diff(place.offset as usize));
    mentions.into_iter().take(MAX_MENTIONS).find_map(|offset| {
        let named = unit.decl_named_at(unit.raw.position_at(place.file, offset as u32))?;
        let is_in_scope = named
            .scopes()
            .all(|scope| kernel.scopes().any(|own| own.canonical() == scope.canonical()) || scope.kind() == Kind::Enum);
        match named.kind() {
            _ if named.name() != name || !is_in_scope => None,
            Kind::EnumConstant => named.node().operands().next()?.integer(),
            _ if named.ty().is_const() => named.initializer()?.integer(),
            _ => None,
        }
    })
}
