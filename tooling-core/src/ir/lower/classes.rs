//! Where the bases of a class lie, and which classes hold no data.
//!
//! Libraries such as CuTe compute with empty classes, whose values are all in their types. An empty base or field shares
//! its address with real data, so it is never loaded or stored.

use super::{Builder, Layouts, Lowered};
use crate::ir::{Instruction, Sort, ValueId};
use crate::syntax::ast::{Call, Decl, Kind, Node, Type};
use std::rc::Rc;

const UNPLACED_BASE: &str = "it uses a virtual base, or one of several that this libclang cannot place";

/// A part of an object, and the bytes before it.
type Part<'u> = (Type<'u>, u64);
/// `None` if the bases of a class cannot be placed.
pub(super) type Bases<'u> = Option<Rc<[Part<'u>]>>;

pub(super) fn is_same_class(a: Type<'_>, b: Type<'_>) -> bool {
    a.is_record() && is_same(a, b)
}

pub(super) fn is_same(a: Type<'_>, b: Type<'_>) -> bool {
    a.raw.canonical().unqualified().id() == b.raw.canonical().unqualified().id()
}

/// Whether the compiler made a constructor for `using Base::Base`. It stands at that declaration, and has no body to read.
pub(super) fn is_inherited(constructor: Decl<'_>) -> bool {
    let is_named_as_base = constructor
        .parent()
        .is_some_and(|class| class.name() != constructor.name().split('<').next().unwrap_or_default());
    is_named_as_base && !constructor.is_library() && !constructor.cursor().is_defaulted()
}

/// The class, if its members are followed. The model keeps data of its own in a library's objects.
fn followed_class(ty: Type<'_>) -> Option<Decl<'_>> {
    ty.canonical().decl().filter(|class| ty.is_record() && !class.is_library() && !class.is_lambda())
}

impl<'u> Layouts<'u> {
    pub(super) fn bases(&self, class: Type<'u>) -> Bases<'u> {
        self.bases.get(class.raw.id(), || {
            let bases = class.raw.canonical().bases()?;
            Some(bases.into_iter().map(|(base, offset)| (class.with(base), offset)).collect())
        })
    }

    pub(crate) fn is_empty(&self, ty: Type<'u>) -> bool {
        self.empty.get(ty.raw.id(), || {
            followed_class(ty).is_some()
                && ty.size().is_some()
                && ty.fields().iter().all(|field| self.is_empty(field.ty()))
                && self.bases(ty).is_some_and(|bases| bases.iter().all(|(base, _)| self.is_empty_base(*base)))
        })
    }

    /// A library's class counts too as a base, as `std::true_type` does.
    fn is_empty_base(&self, base: Type<'u>) -> bool {
        base.fields().iter().all(|field| self.is_empty(field.ty()))
            && self.bases(base).is_some_and(|bases| bases.iter().all(|(base, _)| self.is_empty_base(*base)))
    }

    /// The bytes from the start of a class to a base. It is 0 for any other pair of types, and `None` if not known.
    fn offset_of_base(&self, class: Type<'u>, base: Type<'u>) -> Option<u64> {
        let Some(declared) = followed_class(class).filter(|_| base.is_record() && !is_same(class, base)) else {
            return Some(0);
        };
        self.base_offsets.get((class.raw.id(), base.raw.id()), || match self.bases(class) {
            Some(_) => Some(self.find_base(class, base).unwrap_or(0)),
            None => {
                let written = declared.pattern().node().children().filter(|child| child.kind() == Kind::BaseSpecifier);
                let written: Vec<_> = written.collect();
                let is_first = written.len() <= 1 || is_same(written[0].ty(), base);
                (is_first && !written.iter().any(|base| base.cursor().is_virtual_base())).then_some(0)
            }
        })
    }

    /// Whether one class may be a base of the other that does not lie at its start.
    pub(super) fn are_apart(&self, a: Type<'u>, b: Type<'u>) -> bool {
        a.is_record() && b.is_record() && (self.offset_of_base(a, b), self.offset_of_base(b, a)) != (Some(0), Some(0))
    }

    fn find_base(&self, class: Type<'u>, wanted: Type<'u>) -> Option<u64> {
        self.bases(class)?.iter().find_map(|&(base, offset)| {
            if is_same(base, wanted) { Some(offset) } else { Some(offset + self.find_base(base, wanted)?) }
        })
    }

    /// The constructor of a base that a class inherits as one of its own, and the offset of that base.
    pub(super) fn inherited(&self, class: Type<'u>, constructor: Decl<'u>) -> Option<(Decl<'u>, u64)> {
        let types = |function: Decl<'u>| function.parameters().map(Decl::ty).collect::<Vec<_>>();
        self.bases(class)?.iter().find_map(|&(base, offset)| {
            let is_same = |own: &Decl<'u>| {
                own.kind() == Kind::Constructor && !is_inherited(*own) && types(*own) == types(constructor)
            };
            let own = base.methods().into_iter().find(is_same).map(|own| (own, 0));
            own.or_else(|| self.inherited(base, constructor)).map(|(found, within)| (found, offset + within))
        })
    }

    /// The offsets of the elements of a class named `tuple` that have some types. Empty elements have none.
    pub(super) fn tuple_offsets(&self, tuple: Type<'u>, elements: &[Type<'u>]) -> Option<Vec<u64>> {
        followed_class(tuple).filter(|class| class.name() == "tuple")?;
        let stored: Vec<_> = elements.iter().copied().filter(|element| !self.is_empty(*element)).collect();
        let mut found = Vec::new();
        self.collect_parts((tuple, 0), &stored, &mut found)?;
        // Elements of one type are told apart by their order, which is that of the template's arguments.
        let is_in_order = found.len() == stored.len() && found.is_sorted();
        let mut found = is_in_order.then_some(found)?.into_iter();
        elements.iter().map(|element| if self.is_empty(*element) { Some(0) } else { found.next() }).collect()
    }

    /// Adds the offsets of the next wanted types among the fields of an object, depth first.
    fn collect_parts(&self, (class, start): Part<'u>, wanted: &[Type<'u>], found: &mut Vec<u64>) -> Option<()> {
        for &(base, offset) in self.bases(class)?.iter() {
            self.collect_parts((base, start + offset), wanted, found)?;
        }
        for field in class.fields().into_iter().filter(|field| !self.is_empty(field.ty())) {
            let offset = start + self.offset(field)?;
            if is_same(field.ty(), *wanted.get(found.len())?) {
                found.push(offset);
            } else {
                followed_class(field.ty())?;
                self.collect_parts((field.ty(), offset), wanted, found)?;
            }
        }
        Some(())
    }
}

impl<'u> Builder<'_, 'u> {
    /// The address of an object as one of another class: its base, or the class that it is a base of.
    pub(super) fn as_class(&mut self, address: ValueId, from: Type<'u>, to: Type<'u>, node: Node<'u>) -> ValueId {
        if !self.layouts.are_apart(from, to) {
            return address;
        }
        match (self.layouts.offset_of_base(from, to), self.layouts.offset_of_base(to, from)) {
            (Some(offset), Some(0)) => self.field(address, offset, node),
            (Some(_), Some(offset)) => {
                let index = self.constant(-(offset as i64), Sort::LONG, node);
                let back =
                    Instruction::Element { base: address, index, scale: 1, is_subscript: false, field_length: None };
                self.emit(back, Sort::Pointer, node)
            }
            _ => self.emit(Instruction::Unsupported(UNPLACED_BASE), Sort::Pointer, node),
        }
    }

    /// `this`, as a pointer to the class that declares a member.
    pub(super) fn this_for(&mut self, member: Decl<'u>, node: Node<'u>) -> ValueId {
        let this = self.emit(Instruction::This, Sort::Pointer, node);
        let owner = member.scopes().find(|scope| !scope.cursor().is_anonymous_record());
        match self.class.zip(owner) {
            Some((class, owner)) if class != owner => self.as_class(this, class.ty(), owner.ty(), node),
            _ => this,
        }
    }

    /// The result of a `constexpr` function that takes and gives only empty objects. Its body computes nothing.
    pub(super) fn call_on_types(&mut self, call: Call<'u>) -> Option<Lowered> {
        let (node, callee) = (call.node(), call.callee()?);
        let layouts = self.layouts;
        let is_empty = |part: &Node<'u>| layouts.is_empty(part.ty());
        let given = || call.object().into_iter().chain(call.arguments());
        let has_hidden_object =
            callee.kind() == Kind::Method && call.object().is_none() && !callee.cursor().is_static_method();
        let is_on_types = is_empty(&node) && !has_hidden_object && given().all(|part| is_empty(&part));
        if !is_on_types
            || callee.result_type().is_reference()
            || !layouts.constexpr.get(callee, || callee.is_constexpr())
        {
            return None;
        }
        given().filter(|part| !part.is_default_argument()).for_each(|part| _ = self.expression(part));
        Some(Lowered::Value(self.constant(0, Sort::Bytes, node)))
    }
}
