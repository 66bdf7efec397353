//! What lowering asks about types and declarations. libclang is slow to answer, so each is asked once for a unit.

use crate::base::memo::Table;
use crate::ir::{Sort, arithmetic};
use crate::syntax::ast::{Decl, Kind, Type};

pub(super) const POINTER_BYTES: u64 = 8;
/// A wider object is moved in parts.
const MAX_ACCESS_BYTES: u64 = 16;

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// A reference counts as a pointer.
    pub(crate) sort: Sort,
    /// 0 if the size is not known.
    pub(crate) bytes: u64,
    pub(super) alignment: u64,
    pub(super) is_volatile: bool,
    pub(super) is_reference: bool,
    pub(super) is_array: bool,
    pub(super) is_function: bool,
}

impl Layout {
    /// An array or a function is passed as a pointer to it.
    pub(crate) fn parameter_sort(self) -> Sort {
        if self.is_array || self.is_function { Sort::Pointer } else { self.sort }
    }
}

#[derive(Default)]
pub(crate) struct Layouts<'u> {
    types: Table<usize, Layout>,
    offsets: Table<Decl<'u>, Option<u64>>,
    constants: Table<Decl<'u>, Option<i64>>,
    destructors: Table<usize, Option<Decl<'u>>>,
    pub(super) bases: Table<usize, super::classes::Bases<'u>>,
    pub(super) base_offsets: Table<(usize, usize), Option<u64>>,
    pub(super) empty: Table<usize, bool>,
    pub(super) constexpr: Table<Decl<'u>, bool>,
    pub(super) implicit: Table<usize, super::implicit::ImplicitCode>,
}

impl<'u> Layouts<'u> {
    pub(crate) fn of(&self, ty: Type<'u>) -> Layout {
        self.types.get(ty.raw.id(), || {
            let is_reference = ty.is_reference();
            let bytes = if is_reference { POINTER_BYTES } else { ty.size().unwrap_or(0) };
            let sort = if ty.is_bool() {
                Sort::BOOL
            } else if ty.is_integer() {
                Sort::Integer { bits: bytes.clamp(1, 8) as u8 * 8, is_signed: !ty.is_unsigned() }
            } else if ty.is_floating() {
                Sort::Float
            } else if is_reference || ty.is_pointer() || ty.is_null_pointer() {
                Sort::Pointer
            } else {
                Sort::Bytes
            };
            let (is_volatile, is_array, is_function) = (ty.is_volatile(), ty.is_array(), ty.is_function());
            let alignment = if is_reference {
                POINTER_BYTES
            } else if bytes == 0 {
                1
            } else {
                ty.alignment().unwrap_or(1).min(MAX_ACCESS_BYTES)
            };
            Layout { sort, bytes, alignment, is_volatile, is_reference, is_array, is_function }
        })
    }

    /// The bytes from the start of its class to a field. A bit-field has no address of its own.
    pub(crate) fn offset(&self, field: Decl<'u>) -> Option<u64> {
        self.offsets.get(field, || {
            if field.cursor().is_bit_field() {
                return None;
            }
            Some(self.offset_of_anonymous_class(field)? + field.cursor().field_offset_in_bits()? as u64 / 8)
        })
    }

    /// libclang hides the step into an anonymous struct or union, which is an unnamed field of the class around it.
    pub(super) fn offset_of_anonymous_class(&self, field: Decl<'u>) -> Option<u64> {
        let Some(anonymous) = field.parent().filter(|class| class.cursor().is_anonymous_record()) else {
            return Some(0);
        };
        let around = anonymous.parent()?.ty().fields();
        self.offset(around.into_iter().find(|step| step.ty().decl() == Some(anonymous))?)
    }

    /// The value of a `const` number whose initialiser clang can evaluate.
    pub(super) fn constant(&self, variable: Decl<'u>) -> Option<i64> {
        self.constants.get(variable, || {
            let layout = self.of(variable.ty());
            if !variable.ty().is_const() || layout.is_volatile {
                return None;
            }
            match layout.sort {
                Sort::Integer { .. } => variable.initializer()?.integer(),
                Sort::Float => variable.initializer()?.float().map(arithmetic::from_float),
                _ => None,
            }
        })
    }

    /// The destructor that the user wrote for a class.
    pub(super) fn destructor(&self, ty: Type<'u>) -> Option<Decl<'u>> {
        self.destructors.get(ty.raw.id(), || {
            ty.decl().filter(|class| ty.is_record() && !class.is_library())?;
            ty.methods().into_iter().find(|member| member.kind() == Kind::Destructor && !member.cursor().is_defaulted())
        })
    }
}
