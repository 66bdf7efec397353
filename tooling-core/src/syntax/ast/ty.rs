//! The type of an expression or a declaration.
#![allow(non_upper_case_globals, reason = "libclang's names")]

use super::{Decl, Unit};
use crate::syntax::sys::RawType;
use clang_sys::*;

/// A type. It displays as it is written; every question about it looks through typedefs.
#[derive(Clone, Copy)]
pub struct Type<'u> {
    pub(super) unit: &'u Unit<'u>,
    pub(crate) raw: RawType<'u>,
}

impl<'u> Type<'u> {
    pub(crate) fn with(self, raw: RawType<'u>) -> Self {
        Self { raw, ..self }
    }

    fn kind(self) -> i32 {
        let kind = self.raw.kind();
        if kind <= CXType_Enum && kind != CXType_Unexposed { kind } else { self.raw.canonical().kind() }
    }

    /// The type without typedefs.
    pub fn canonical(self) -> Self {
        self.with(self.raw.canonical())
    }

    /// Whether it is `void`.
    pub fn is_void(self) -> bool {
        self.kind() == CXType_Void
    }

    /// Whether it is `bool`.
    pub fn is_bool(self) -> bool {
        self.kind() == CXType_Bool
    }

    /// Whether it is an integer, character, `bool` or enumeration type.
    pub fn is_integer(self) -> bool {
        matches!(self.kind(), CXType_Bool..=CXType_Int128 | CXType_Enum)
    }

    /// Whether it is an unsigned integer type.
    pub fn is_unsigned(self) -> bool {
        matches!(self.kind(), CXType_Bool..=CXType_UInt128)
    }

    /// Whether it is a built-in floating-point type.
    pub fn is_floating(self) -> bool {
        matches!(self.kind(), CXType_Float..=CXType_LongDouble | CXType_Float128..=CXType_Float16 | CXType_BFloat16)
    }

    /// Whether it is `float`.
    pub fn is_float(self) -> bool {
        self.kind() == CXType_Float
    }

    /// Whether it is `double`.
    pub fn is_double(self) -> bool {
        self.kind() == CXType_Double
    }

    /// Whether it is a pointer.
    pub fn is_pointer(self) -> bool {
        self.kind() == CXType_Pointer
    }

    /// Whether it is a reference. An expression's type never is.
    pub fn is_reference(self) -> bool {
        matches!(self.kind(), CXType_LValueReference | CXType_RValueReference)
    }

    /// Whether it is an array.
    pub fn is_array(self) -> bool {
        matches!(
            self.kind(),
            CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray | CXType_DependentSizedArray
        )
    }

    /// Whether it is a class, struct or union.
    pub fn is_record(self) -> bool {
        self.kind() == CXType_Record
    }

    pub(crate) fn is_enum(self) -> bool {
        self.kind() == CXType_Enum
    }

    pub(crate) fn is_null_pointer(self) -> bool {
        self.kind() == CXType_NullPtr
    }

    pub(crate) fn is_function(self) -> bool {
        matches!(self.kind(), CXType_FunctionProto | CXType_FunctionNoProto)
    }

    pub(crate) fn is_dim3(self) -> bool {
        self.is_record() && self.decl().is_some_and(|record| record.name() == "dim3")
    }

    /// Whether it is a PyTorch tensor, or a reference to one.
    #[doc(hidden)]
    pub fn is_tensor(self) -> bool {
        let object = if self.is_reference() { self.pointee().unwrap_or(self) } else { self };
        object.decl().is_some_and(|class| matches!(class.name(), "Tensor" | "TensorBase") && class.is_system())
    }

    /// The number of an array's elements, if it is a constant.
    pub(crate) fn length(self) -> Option<u64> {
        if self.kind() == CXType_ConstantArray { self.raw.canonical().array_length() } else { None }
    }

    /// The type that a function type returns.
    pub(crate) fn result(self) -> Self {
        self.with(self.raw.result())
    }

    /// Whether it is `const`, or an array of such elements.
    pub fn is_const(self) -> bool {
        self.raw.canonical().is_const() || self.element().is_some_and(Self::is_const)
    }

    /// Whether it is `volatile`.
    pub(crate) fn is_volatile(self) -> bool {
        self.raw.canonical().is_volatile()
    }

    /// What a pointer or a reference refers to.
    pub fn pointee(self) -> Option<Self> {
        let written = Some(self.raw.pointee()).filter(|raw| raw.kind() != CXType_Invalid);
        (self.is_pointer() || self.is_reference())
            .then(|| self.with(written.unwrap_or_else(|| self.raw.canonical().pointee())))
    }

    /// The type of an array's elements.
    pub fn element(self) -> Option<Self> {
        self.is_array().then(|| self.with(self.raw.canonical().element()))
    }

    /// The size in bytes, unless the type is incomplete or depends on a template parameter.
    pub fn size(self) -> Option<u64> {
        self.raw.size()
    }

    /// The type of a function type's parameter.
    pub(crate) fn parameter(self, index: usize) -> Self {
        self.with(self.raw.parameter(index))
    }

    /// The alignment in bytes.
    pub fn alignment(self) -> Option<u64> {
        self.raw.alignment()
    }

    /// The class or enumeration that the type is.
    pub fn decl(self) -> Option<Decl<'u>> {
        self.raw.canonical().declaration().map(|cursor| self.unit.decl(cursor))
    }

    /// The declaration that the type is written as, which may be a typedef.
    pub(crate) fn written_decl(self) -> Option<Decl<'u>> {
        self.raw.declaration().map(|cursor| self.unit.decl(cursor))
    }

    /// The data members of a class, in order.
    pub fn fields(self) -> Vec<Decl<'u>> {
        self.raw.canonical().fields().into_iter().map(|cursor| self.unit.decl(cursor)).collect()
    }

    /// The constructors, destructor and methods of a class. The tree shows none of an instantiation, so an old libclang
    /// gives those of its template.
    pub(crate) fn methods(self) -> Vec<Decl<'u>> {
        let class = self.canonical();
        match class.raw.methods() {
            Some(methods) => methods.into_iter().map(|cursor| self.unit.decl(cursor)).collect(),
            None => {
                let written = class.decl().map(|class| if class.is_instantiation() { class.pattern() } else { class });
                let members = written.into_iter().flat_map(|class| class.node().children());
                members.filter(|member| member.kind().is_function()).filter_map(|member| member.decl()).collect()
            }
        }
    }
}

/// Types are equal if they are the same once typedefs are resolved.
impl PartialEq for Type<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw.canonical().id() == other.raw.canonical().id()
    }
}

impl std::fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.raw.spelling())
    }
}
