use crate::support::products::{self, Product, Use, products_in};
use tooling_core::analysis::Dependence;
use tooling_core::ast::{Kind, Node, Operator};
use tooling_core::{Check, Context, Fix, Meta};

pub(crate) struct IndexOverflow;

/// Widens one factor of each innermost product of the block index, which widens the whole sum.
fn widen<'u>(product: &Product<'u>) -> Option<Fix> {
    let stays_unsigned =
        product.sum.ty().is_unsigned() && product.usage == Use::Widened && product.sum.parent()?.ty().is_unsigned();
    let cast = if stays_unsigned { "static_cast<unsigned long long>(" } else { "static_cast<long long>(" };
    let is_wanted = |node: &Node<'u>| {
        Dependence::of(*node).on_block() || node.contains(product.node) || product.node.contains(*node)
    };
    let innermost = products_in(product.sum)
        .filter(|node| is_wanted(node) && !products_in(*node).skip(1).any(|inner| is_wanted(&inner)));
    let edits = innermost.map(|node| {
        let factor = node.sides()?.0;
        let span = factor.span()?;
        let is_bracketed = factor.source()?.starts_with('(')
            && factor.descendants().find(|inner| inner.kind() != Kind::Implicit)?.kind() == Kind::Paren;
        Some(if is_bracketed {
            vec![span.insert_before(cast.trim_end_matches('('))]
        } else {
            vec![span.clone().insert_before(cast), span.insert_after(")")]
        })
    });
    let edits = edits.collect::<Option<Vec<_>>>()?.concat();
    // Unsigned subtraction may be meant to wrap.
    let may_wrap =
        product.sum.ty().is_unsigned() && product.sum.descendants().any(|node| node.operator() == Some(Operator::Sub));
    Some(if may_wrap { Fix::needs_review(edits) } else { Fix::safe(edits) })
}

impl Check for IndexOverflow {
    fn meta(&self) -> Meta {
        Meta::new("gpu-index-overflow", include_str!("index_overflow.md"))
            .on(Kind::FUNCTIONS)
            .on(&[Kind::FunctionTemplate])
    }

    fn visit(&self, function: Node<'_>, cx: &mut Context<'_>) {
        for product in products::of_function(function) {
            let fate = match product.usage {
                Use::Widened => "before it is widened to 64 bits",
                Use::PointerOffset => "before it offsets a pointer",
                Use::Subscript | Use::Divided => continue,
            };
            let finding = cx.report(
                product.node,
                format!("this product of the block index is computed in 32 bits, and can overflow {fate}"),
            );
            product.explain(finding.fix(product.later.is_none().then(|| widen(&product)).flatten()));
        }
    }
}
