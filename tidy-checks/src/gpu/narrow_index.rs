use crate::support::products::{self, Use};
use tooling_core::ast::{Kind, Node};
use tooling_core::{Check, Context, Meta};

pub(crate) struct NarrowIndex;

impl Check for NarrowIndex {
    fn meta(&self) -> Meta {
        Meta::new("gpu-narrow-index", include_str!("narrow_index.md"))
            .on(Kind::FUNCTIONS)
            .on(&[Kind::FunctionTemplate])
            .opt_in()
    }

    fn visit(&self, function: Node<'_>, cx: &mut Context<'_>) {
        for product in products::of_function(function) {
            let fate = match product.usage {
                Use::Subscript => "indexes memory",
                Use::Divided => "is divided",
                Use::Widened | Use::PointerOffset => continue,
            };
            product.explain(cx.report(product.node, format!("this product of the block index and a run-time value stays in 32 bits and then {fate}; it overflows on large inputs")));
        }
    }
}
