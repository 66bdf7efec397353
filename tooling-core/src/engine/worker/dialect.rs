//! clang's errors about code that nvcc accepts: those that do no harm, and the way out of the others.

use crate::syntax::ast::{Decl, Node, Target, Unit};
use crate::syntax::sys::{Diagnostic, TranslationUnit};

/// Parts of messages after which clang goes on as nvcc would. After those of [`CURES`] it drops the instantiation.
const RECOVERED: [&str; 10] = [
    "keyword to treat",
    "explicit qualification required",
    // nvcc takes `%clock` for a register, and has constraints of its own. clang only leaves the statement unchecked.
    "invalid % escape in inline assembly",
    "' in asm",
    "in inline asm string",
    "loop to follow '#pragma",
    "duplicate directives",
    "incompatible directives",
    // The prelude's traits of lambdas cannot tell every kind from the others.
    "requirement '__gpu_tidy_lambda",
    "requirement '!__gpu_tidy_lambda",
];

/// Complaints of host code in a device function. nvcc's host pass never looks inside those.
const WRONG_SIDE: [&str; 4] =
    ["in __device__ function", "in __global__ function", "from __device__ function", "from __global__ function"];

/// Errors that come from taking every function for one of both sides. The standard classes that the prelude has read
/// before, such as `std::exception`, keep their host methods.
const FROM_HIDDEN_SIDES: [&str; 2] = ["reference to __host__ variable", "marked 'override'"];

const SHARED_WITH_CONSTRUCTOR: &str = "initialization is not supported for __shared__";

/// A part of clang's message, and the way out.
const CURES: [(&str, &str); 6] = [
    ("keyword prior to dependent template name", "write `template` before the member's name"),
    ("missing 'typename' prior", "write `typename` before the type's name"),
    ("in a constexpr function before C++23", "add --extra-arg=-std=c++23, or drop `constexpr` from the function"),
    ("reference to non-static member function must be called", "if it is a template, write `template` before its name"),
    (SHARED_WITH_CONSTRUCTOR, "give the type a constructor that is empty or defaulted"),
    ("use of 'this' pointer is only allowed", "name the static member without `this->`"),
];

pub(super) fn messages<'d>(error: &'d Diagnostic<'_>) -> impl Iterator<Item = &'d str> {
    error.notes.iter().chain([error]).map(|part| part.message.as_str())
}

/// The notes of a diagnostic, without those that only tell how its header was included.
pub(super) fn notes<'d, 'u>(diagnostic: &'d Diagnostic<'u>) -> impl Iterator<Item = &'d Diagnostic<'u>> {
    diagnostic.notes.iter().filter(|note| !note.message.starts_with("in file included from"))
}

/// Whether nvcc accepts the code and clang still understands it, from the messages of an error and its notes.
pub(crate) fn is_harmless<'m>(target: &Target, hides_sides: bool, mut messages: impl Iterator<Item = &'m str>) -> bool {
    let is_accepted = |message: &str| {
        let has = |part: &&str| message.contains(part);
        // nvcc at most warns of what a function for both sides uses. clang refuses it only once the tree is made.
        let is_in_both = message.ends_with("in __host__ __device__ function");
        RECOVERED.iter().any(has)
            || is_in_both
            || target.arch.is_none() && WRONG_SIDE.iter().any(has)
            || hides_sides && FROM_HIDDEN_SIDES.iter().any(has)
    };
    target.is_nvcc && target.is_gpu && messages.any(is_accepted)
}

/// Whether errors may come from clang's taking the side of a function as part of its type, which nvcc does not.
pub(super) fn may_be_about_sides<'u>(target: &Target, unit: &'u TranslationUnit, errors: &[Diagnostic<'u>]) -> bool {
    let says = |error: &Diagnostic<'_>, part: &str| messages(error).any(|message| message.contains(part));
    let is_only_named = |error: &Diagnostic<'u>| {
        let before = error.position.in_file().and_then(|place| unit.contents(place.file).get(..place.offset as usize));
        let statement = before.and_then(|text| text.rsplit(|byte| matches!(byte, b';' | b'{' | b'}')).next());
        let statement = String::from_utf8_lossy(statement.unwrap_or_default());
        ["decltype", "sizeof", "noexcept"].iter().any(|word| statement.contains(word))
    };
    // nvcc also refuses a call of the other side's function that will really run.
    let is_wrong_for_nvcc = |error: &Diagnostic<'u>| {
        let is_wrong_call = says(error, "function not viable: call to __") && !says(error, "from __host__ __device__");
        let is_wrong_variable = says(error, "reference to __host__ variable");
        is_wrong_variable || is_wrong_call && !says(error, "instantiation of") && !is_only_named(error)
    };
    let is_hopeless = |error: &Diagnostic<'u>| is_wrong_for_nvcc(error) || error.message.ends_with("file not found");
    // A trait that fails says nothing of the reason, so any error in an instantiation may be one of these.
    let is_suspect = |error: &Diagnostic<'u>| {
        ["__device__", "__host__", "target attributes", "instantiation of", "static assertion", "substitution failure"]
            .iter()
            .any(|part| says(error, part))
    };
    target.is_nvcc && target.is_gpu && errors.iter().any(is_suspect) && !errors.iter().any(is_hopeless)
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

/// The device function, if a host job's error is a name that its instantiation lacks. nvcc's host pass does not
/// instantiate such a function, so the name may be declared under `#ifdef __CUDA_ARCH__`.
pub(super) fn needs_device_declaration<'u>(unit: &'u Unit<'u>, error: &Diagnostic<'u>) -> Option<Decl<'u>> {
    let is_instantiated = error.notes.iter().any(|note| note.message.starts_with("in instantiation of"));
    if unit.target.arch.is_some() || !is_instantiated || !error.message.starts_with("use of undeclared identifier") {
        return None;
    }
    let place = unit.location(error.position.expanded()?);
    let holds_it = |function: &Node<'u>| {
        function.kind().is_function()
            && function.location().file == place.file
            && function.file_text().is_some_and(|(_, lines)| lines.contains(&place.line))
    };
    let roots = unit.roots();
    let mut declarations = roots.iter().flat_map(|root| root.descendants_where(|node| node.kind().is_declaration()));
    declarations.find(holds_it)?.decl().filter(|function| function.execution_space().is_device_only())
}

fn lacks_comma_in_asm<'u>(unit: &Unit<'u>, error: &Diagnostic<'u>) -> bool {
    if error.message != "expected ')'" {
        return false;
    }
    let place = error.position.spelled();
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
