//! clang's errors about code that nvcc accepts: those that do no harm, and the way out of the others.

use crate::syntax::ast::{Decl, Target, Unit};
use crate::syntax::sys::Diagnostic;

/// Parts of messages after which clang goes on as nvcc would. After those of [`CURES`] it drops the instantiation.
const RECOVERED: [&str; 3] = [
    "keyword to treat",
    "explicit qualification required",
    // nvcc takes `%clock` for a register. clang only leaves that statement out.
    "invalid % escape in inline assembly",
];

/// Complaints of host code in a device function. nvcc's host pass never looks inside those.
const WRONG_SIDE: [&str; 4] =
    ["in __device__ function", "in __global__ function", "from __device__ function", "from __global__ function"];

const SHARED_WITH_CONSTRUCTOR: &str = "initialization is not supported for __shared__";

/// A part of clang's message, and the way out.
const CURES: [(&str, &str); 8] = [
    ("keyword prior to dependent template name", "write `template` before the member's name"),
    ("missing 'typename' prior", "write `typename` before the type's name"),
    ("in a constexpr function before C++23", "add --extra-arg=-std=c++23, or drop `constexpr` from the function"),
    ("reference to non-static member function must be called", "if it is a template, write `template` before its name"),
    (SHARED_WITH_CONSTRUCTOR, "give the type a constructor that is empty or defaulted"),
    ("use of 'this' pointer is only allowed", "name the static member without `this->`"),
    ("cannot overload __", "repeat the declaration's __host__ and __device__ on the definition"),
    (
        "reference to __device__ function",
        "if the host only names the function, analyse this file with --cuda-device-only",
    ),
];

pub(super) fn messages<'d>(error: &'d Diagnostic<'_>) -> impl Iterator<Item = &'d str> {
    error.notes.iter().chain([error]).map(|part| part.message.as_str())
}

/// Whether nvcc accepts the code and clang still understands it, from the messages of an error and its notes.
pub(crate) fn is_harmless<'m>(target: &Target, mut messages: impl Iterator<Item = &'m str>) -> bool {
    let symptoms = || RECOVERED.iter().chain(WRONG_SIDE.iter().filter(|_| target.arch.is_none()));
    target.is_nvcc && target.is_gpu && messages.any(|message| symptoms().any(|symptom| message.contains(symptom)))
}

pub(super) fn is_about_shared_constructor(error: &Diagnostic<'_>) -> bool {
    error.message.contains(SHARED_WITH_CONSTRUCTOR)
}

/// The variable, if the error is about a `__shared__` object such as `cuda::barrier`, whose type users cannot change.
pub(super) fn shared_sdk_object<'u>(unit: &'u Unit<'u>, error: &Diagnostic<'u>) -> Option<Decl<'u>> {
    let variable = is_about_shared_constructor(error).then(|| unit.decl_at(error.position))??;
    let object = std::iter::successors(Some(variable.ty()), |ty| ty.element()).last()?;
    object.decl().or_else(|| object.written_decl())?.is_system().then_some(variable)
}

fn lacks_comma_in_asm<'u>(unit: &Unit<'u>, error: &Diagnostic<'u>) -> bool {
    let place = error.position.spelled().filter(|_| error.message == "expected ')'");
    let around = place.and_then(|place| unit.contents(place.file).split_at_checked(place.offset as usize));
    around.is_some_and(|(before, rest)| before.trim_ascii_end().ends_with(b")") && rest.starts_with(b"\""))
}

/// The way out of an error, if nvcc may accept the code.
pub(super) fn cure<'u>(unit: &Unit<'u>, error: &Diagnostic<'u>) -> Option<&'static str> {
    let listed = CURES.iter().find(|(symptom, _)| messages(error).any(|message| message.contains(symptom)));
    listed
        .map(|(_, cure)| *cure)
        .or_else(|| lacks_comma_in_asm(unit, error).then_some("put a comma between the operands of `asm`"))
}
