//! The effects of PyTorch's calls.
//!
//! Options and other descriptions of an element type are records whose first byte holds the `ScalarType`. A list of
//! sizes is a pointer and a count, as in C++.

use super::Builder;
use super::calls::Invocation;
use crate::analysis::program::{Density, ELEMENT_TYPE, Expr, Name, ObjectKind, Property, Ranges, Tensor, Term};
use crate::ir::{BinaryOp, Sort};
use crate::syntax::ast::{Decl, Kind, Type};
use crate::syntax::sys::TemplateArgument;
use gpu_model::effects::Row;
use gpu_model::effects::torch::{BOOL_TENSOR, DescriptionOp, ELEMENT_TYPES, LONG_TENSOR, TensorOp};

/// The element type of options that name none.
const NO_TYPE: i64 = -1;
const MAX_RANK: i64 = 16;

/// The name of a class or an enumeration, or of the one that a reference is to.
fn class_name(ty: Type<'_>) -> &str {
    super::containers::value_type(ty).canonical().decl().map_or("", Decl::name)
}

fn describes_type(ty: Type<'_>) -> bool {
    match class_name(ty) {
        "optional" => ["ScalarType>", "TypeMeta>"].iter().any(|held| ty.canonical().to_string().contains(held)),
        name => matches!(name, "ScalarType" | "TensorOptions" | "TypeMeta" | "DeprecatedTypeProperties"),
    }
}

/// The element type that a call such as `dtype<int>()` names.
fn template_element_type(call: &Invocation<'_>) -> Option<i64> {
    let callee = call.callee.filter(|callee| callee.name() == "dtype")?;
    let TemplateArgument::Type(raw) = *callee.template_arguments().first()? else { return None };
    let spelling = callee.ty().with(raw).canonical().to_string();
    ELEMENT_TYPES.iter().find(|(.., ty)| *ty == spelling).map(|(number, ..)| *number)
}

impl<'u> Builder<'_, 'u> {
    fn tensor_of(&mut self, call: &Invocation<'u>) -> Option<Term> {
        if let Some(this) = call.this {
            return Some(self.load(this, 8, Sort::Pointer, false, call.node));
        }
        if !call.parameter_type(0)?.is_tensor() {
            return None;
        }
        let record = self.argument_value(call, 0)?;
        Some(self.program.terms.part(record, 0, 8, Sort::Pointer))
    }

    /// The value of the first argument that the caller writes for a parameter of some kind.
    fn argument_where(&mut self, call: &Invocation<'u>, fits: impl Fn(Type<'u>) -> bool) -> Option<Term> {
        let is_written = |index| call.argument_node(index).is_some_and(|node| !node.is_default_argument());
        let index = (0..call.arguments.len())
            .find(|index| call.parameter_type(*index).is_some_and(&fits) && is_written(*index))?;
        self.argument_value(call, index)
    }

    fn type_argument(&mut self, call: &Invocation<'u>) -> Option<Term> {
        let description = self.argument_where(call, describes_type)?;
        let element_type = self.program.terms.part(description, 0, 1, ELEMENT_TYPE);
        (self.program.terms.value(element_type) != Some(NO_TYPE)).then_some(element_type)
    }

    /// Returns an element type as the call's own type has it.
    fn description(&mut self, call: &Invocation<'u>, element_type: Term) -> Term {
        let record = if call.sort.is_integer() { element_type } else { self.tagged(element_type) };
        self.constructed(call, record)
    }

    /// Puts a value in the object that a constructor builds, or else returns it.
    pub(super) fn constructed(&mut self, call: &Invocation<'u>, value: Term) -> Term {
        match (call.this, call.node.ty().size()) {
            (Some(this), Some(bytes)) if call.callee.is_some_and(|callee| callee.kind() == Kind::Constructor) => {
                self.store_value(this, bytes, value, call.node);
                Term::UNSET
            }
            _ => self.result(call, value),
        }
    }

    fn list(&mut self, start: Term, count: Term) -> Term {
        let record = self.program.terms.with(Term::UNSET, 0, 8, start);
        self.program.terms.with(record, 8, 8, count)
    }

    pub(super) fn description_effect(&mut self, op: DescriptionOp, call: &Invocation<'u>) -> Option<Term> {
        let node = call.node;
        let is_constructor = call.callee?.kind() == Kind::Constructor;
        match op {
            DescriptionOp::PassType => {
                let element_type = match (self.type_argument(call), call.this) {
                    (Some(given), _) => given,
                    _ if let Some(named) = template_element_type(call) => {
                        self.program.terms.constant(named, ELEMENT_TYPE)
                    }
                    // Another type of C++ names an element type that is not known.
                    _ if call.arguments.is_empty()
                        && call.callee?.name() == "dtype"
                        && call.callee?.is_instantiation() =>
                    {
                        self.unknown(ELEMENT_TYPE, node)
                    }
                    (None, Some(this)) if !is_constructor => self.load(this, 1, ELEMENT_TYPE, false, node),
                    _ => self.program.terms.constant(NO_TYPE, ELEMENT_TYPE),
                };
                describes_type(node.ty()).then(|| self.description(call, element_type))
            }
            DescriptionOp::MakeList if call.arguments.len() == 1 => {
                let list = match call.parameter_type(0)? {
                    ty if class_name(ty) == "initializer_list" => self.argument_value(call, 0)?,
                    ty if ty.pointee()?.is_integer() => {
                        let one = self.number(1);
                        self.list(call.arguments[0], one)
                    }
                    _ => return None,
                };
                Some(self.constructed(call, list))
            }
            DescriptionOp::MakeList => None,
            DescriptionOp::ListLength => {
                let count = self.offset(call.this?, 8);
                Some(self.load(count, 8, Sort::SIZE, false, node))
            }
            DescriptionOp::ListElement => {
                let start = self.load(call.this?, 8, Sort::Pointer, false, node);
                let Expr::Property(property, handle, _) = self.program.terms.expr(start) else { return None };
                let dimension = self.program.terms.convert(*call.arguments.first()?, Sort::LONG);
                let size = self.program.property(property, handle, dimension);
                let size = self.named(size, node);
                Some(self.result(call, size))
            }
        }
    }

    pub(super) fn tensor_effect(&mut self, op: TensorOp, row: &'static Row, call: &Invocation<'u>) -> Option<Term> {
        let handle = self.tensor_of(call);
        let property = match op {
            TensorOp::Length => Property::Length,
            TensorOp::Size | TensorOp::Sizes => Property::Size,
            TensorOp::Stride | TensorOp::Strides => Property::Stride,
            TensorOp::Rank => Property::Rank,
            TensorOp::Device => Property::Device,
            TensorOp::IsContiguous => Property::IsContiguous,
            TensorOp::ElementType => Property::ElementType,
            TensorOp::Data => return Some(self.data(handle?, call.node.ty().pointee(), row, call)),
            TensorOp::Accessor => return self.accessor(handle?, row, call),
            TensorOp::Resize => return self.resize(handle?, call),
            _ => return self.make_tensor(op, handle, row, call),
        };
        let handle = handle?;
        if matches!(op, TensorOp::Sizes | TensorOp::Strides) {
            self.program.asked.insert((property, handle));
            let start = self.program.terms.intern(Expr::Property(property, handle, Term::TRUE), Sort::Pointer);
            let rank = self.program.property(Property::Rank, handle, Term::FALSE);
            return Some(self.list(start, rank));
        }
        let dimension =
            if matches!(op, TensorOp::Size | TensorOp::Stride) { *call.arguments.first()? } else { Term::FALSE };
        let value = self.program.property(property, handle, dimension);
        let value = self.named(value, call.node);
        Some(if op == TensorOp::ElementType { self.description(call, value) } else { self.result(call, value) })
    }

    /// The address of a tensor's elements. Its size is known where the program has made it.
    fn data(&mut self, handle: Term, element: Option<Type<'u>>, row: &'static Row, call: &Invocation<'u>) -> Term {
        let key = self.program.terms.intern(Expr::Pointee(handle), Sort::Pointer);
        let element_bytes = element.and_then(Type::size).unwrap_or(0);
        let size = self.number(element_bytes as i64);
        // Each case of a dispatch has an element type, and so an object, of its own.
        let key = self.program.terms.opaque(0, &[key, size], Sort::Pointer);
        let object = self.behind.get(&key).copied().unwrap_or_else(|| {
            let has_sizes = self.program.tensor(handle).is_some_and(|tensor| tensor.sizes.is_some());
            let bytes = (has_sizes && element_bytes > 0).then(|| {
                let length = self.program.property(Property::Length, handle, Term::FALSE);
                self.program.terms.binary(BinaryOp::Mul, length, size)
            });
            self.new_object(ObjectKind::TensorData { tensor: handle, element_bytes, node: call.node }, bytes)
        });
        self.behind.insert(key, object);
        let address = self.address(object);
        self.record_call(Some(row), &Invocation { this: Some(handle), arguments: Vec::new(), ..*call }, address);
        address
    }

    /// A packed accessor is the address of the data, then all sizes, then all strides.
    fn accessor(&mut self, handle: Term, row: &'static Row, call: &Invocation<'u>) -> Option<Term> {
        let ty = call.node.ty().canonical();
        let (width, sort) = if ty.to_string().ends_with(", int>") { (4, Sort::INT) } else { (8, Sort::LONG) };
        let rank = (ty.size()?.checked_sub(8)? / (2 * width)) as u32;
        let data = self.data(handle, None, row, call);
        let mut record = self.program.terms.with(Term::UNSET, 0, 8, data);
        for position in 0..2 * rank {
            let property = if position < rank { Property::Size } else { Property::Stride };
            let dimension = self.number((position % rank).into());
            let value = self.program.property(property, handle, dimension);
            let value = self.program.terms.convert(value, sort);
            record = self.program.terms.with(record, 8 + position * width as u32, width as u32, value);
        }
        Some(record)
    }

    /// The fewest dimensions that a tensor has on this path.
    fn least_rank(&mut self, handle: Term) -> i64 {
        let rank = self.program.property(Property::Rank, handle, Term::FALSE);
        Ranges::new(self.program, self.path.as_slice()).of(rank).least.clamp(0, MAX_RANK.into()) as i64
    }

    /// Gives a new tensor the sizes in a list, as far as they are known.
    fn take_sizes(&mut self, list: Term, made: &mut Tensor<'u>) -> Option<()> {
        let start = self.program.terms.part(list, 0, 8, Sort::Pointer);
        if let Expr::Property(Property::Size, other, _) = self.program.terms.expr(start) {
            (made.shaped_as, made.as_long_as) = (Some(other), Some(other));
            return Some(());
        }
        let count = self.program.terms.part(list, 8, 8, Sort::LONG);
        let count = self.program.terms.value(count).filter(|count| (0..=MAX_RANK).contains(count))?;
        let size = |index: i64| {
            let address = self.offset(start, 8 * index);
            self.peek(address, 8, Sort::LONG)
        };
        made.sizes = (0..count).map(size).collect();
        Some(())
    }

    /// The object gets the handle of a tensor with the new sizes. Other copies of it keep the old one, which forgets its own.
    fn resize(&mut self, old: Term, call: &Invocation<'u>) -> Option<Term> {
        let (this, name) = (call.this?, call.callee?.name());
        let element_type = Some(self.program.property(Property::ElementType, old, Term::FALSE));
        let mut made = Tensor {
            node: call.node,
            density: Density::Unknown,
            element_type,
            may_own_memory: false,
            blank_until: 0,
            sizes: None,
            shaped_as: None,
            as_long_as: None,
        };
        if name == "resize_"
            && let Some(list) = self.argument_where(call, |ty| class_name(ty) == "ArrayRef")
        {
            self.take_sizes(list, &mut made);
        }
        self.use_tensor(old);
        // What a caller passed is still the caller's tensor, on its device.
        if let Some(known) = self.program.tensors.get_mut(&old) {
            (known.sizes, known.shaped_as, known.as_long_as, known.density) = (None, None, None, Density::Unknown);
            let handle = self.unknown(Sort::Pointer, call.node);
            self.program.tensors.insert(handle, made);
            self.store_value(this, 8, handle, call.node);
        }
        Some(this)
    }

    fn make_tensor(
        &mut self,
        op: TensorOp,
        from: Option<Term>,
        row: &'static Row,
        call: &Invocation<'u>,
    ) -> Option<Term> {
        let is_blank = matches!(op, TensorOp::MakeBlank | TensorOp::BlankLike);
        let op = match op {
            TensorOp::MakeBlank => TensorOp::Make,
            TensorOp::BlankLike => TensorOp::Like,
            other => other,
        };
        // A view may be written in place of its tensor.
        from.filter(|_| !is_blank && op != TensorOp::Make).into_iter().for_each(|from| self.use_tensor(from));
        if !call.node.ty().is_tensor() || from.is_none() && op != TensorOp::Make {
            return None;
        }
        let inherited = from.map(|from| self.program.property(Property::ElementType, from, Term::FALSE));
        let named = self.type_argument(call);
        let source = from.and_then(|from| self.program.tensor(from)).cloned();
        let mut made = Tensor {
            node: call.node,
            density: Density::Unknown,
            element_type: named.or(inherited),
            may_own_memory: match op {
                TensorOp::Contiguous => source.as_ref().is_none_or(|source| source.density != Density::Dense),
                TensorOp::Like => call.callee?.name() != "detach",
                _ => matches!(op, TensorOp::Make | TensorOp::Accumulate | TensorOp::Positions),
            },
            blank_until: if is_blank { usize::MAX } else { 0 },
            sizes: None,
            shaped_as: None,
            as_long_as: None,
        };
        match op {
            TensorOp::Make => {
                made.density = Density::Dense;
                if let Some(list) = self.argument_where(call, |ty| class_name(ty) == "ArrayRef") {
                    self.take_sizes(list, &mut made);
                }
            }
            TensorOp::Like | TensorOp::Contiguous => {
                (made.shaped_as, made.as_long_as) = (from, from);
                let names_format =
                    self.argument_where(call, |ty| ty.canonical().to_string().contains("MemoryFormat")).is_some();
                let is_dense = !names_format
                    && (op == TensorOp::Contiguous
                        || source.as_ref().is_some_and(|source| source.density == Density::Dense));
                made.density = match (is_dense, names_format) {
                    (true, _) => Density::Dense,
                    (_, true) => Density::Permuted,
                    _ => Density::Unknown,
                };
                made.sizes = source.and_then(|source| source.sizes);
                // `to(other)` takes the other tensor's type.
                if call.this.is_some() && call.parameter_type(0).is_some_and(Type::is_tensor) {
                    made.element_type = None;
                }
            }
            TensorOp::Reshape => made.as_long_as = if named.is_none() { from } else { None },
            TensorOp::Restride
                if source.is_none_or(|source| !matches!(source.density, Density::Strided | Density::Permuted)) =>
            {
                made.density = Density::Strided;
            }
            TensorOp::Slice
                if self.program.terms.value(*call.arguments.first()?).is_some_and(|dimension| {
                    dimension > 0 || dimension < 0 && from.map_or(0, |from| self.least_rank(from)) + dimension > 0
                }) =>
            {
                made.density = Density::Strided;
            }
            TensorOp::Accumulate if named.is_none() => {
                let known = inherited.and_then(|inherited| self.program.terms.value(inherited));
                let promoted = known.map(|own| if own < LONG_TENSOR || own == BOOL_TENSOR { LONG_TENSOR } else { own });
                made.element_type = promoted.map(|promoted| self.program.terms.constant(promoted, ELEMENT_TYPE));
            }
            TensorOp::Positions => made.element_type = Some(self.program.terms.constant(LONG_TENSOR, ELEMENT_TYPE)),
            _ => {}
        }
        let handle = self.unknown(Sort::Pointer, call.node);
        self.program.names.insert(handle, Name::Expression(call.node));
        self.program.tensors.insert(handle, made);
        if op == TensorOp::Contiguous {
            self.record_call(Some(row), &Invocation { this: from, arguments: Vec::new(), ..*call }, handle);
        }
        let record = self.program.terms.with(Term::UNSET, 0, 8, handle);
        Some(self.result(call, record))
    }
}
