//! The kernels that CuPy and PyCUDA write themselves, around statements for one element.

use super::formatting;
use super::text::Text;
use super::value::{Arguments, Value};

/// The casts stand for the small grids that PyCUDA launches.
const OF_PYCUDA: &str = "#if __has_include(<pycuda-complex.hpp>)
#include <pycuda-complex.hpp>
#endif
$preamble
extern \"C\" __global__ void $name($arguments, size_t n) {
size_t tid = threadIdx.x, total_threads = (size_t)gridDim.x * blockDim.x, cta_start = (size_t)blockDim.x * blockIdx.x, i;
$loop_prep;
for (i = cta_start + tid; i < n; i += total_threads) {
$operation;
}
$after_loop;
}";

const OF_CUPY: &str = "$types
$preamble
extern \"C\" __global__ void $name($parameters ptrdiff_t _size) {
const struct { ptrdiff_t count; __device__ ptrdiff_t size() const { return count; } } _ind = {_size};
$loop_prep;
for (ptrdiff_t i = (ptrdiff_t)blockIdx.x * blockDim.x + threadIdx.x; i < _size; i += (ptrdiff_t)blockDim.x * gridDim.x) {
$elements
$operation;
}
$after_loop;
}";

/// How CuPy combines the elements is its own affair, so each expression of a reduction is run once for each element.
const REDUCTION: &str = "typedef $reduce_type _type_reduce;
_type_reduce a = _type_reduce($identity), b = _type_reduce($map_expr);
a = _type_reduce($reduce_expr);
$post_map_expr";

/// A part of a kernel: its position among the call's arguments, its keyword, and its default.
type Part<'p> = (usize, &'p str, Option<&'p str>);

const ONLY_BY_NAME: usize = usize::MAX;
const AROUND_LOOP: [Part<'_>; 3] = [
    (ONLY_BY_NAME, "preamble", Some("")),
    (ONLY_BY_NAME, "loop_prep", Some("")),
    (ONLY_BY_NAME, "after_loop", Some("")),
];

/// NumPy's names of types, with those of C++.
const TYPES: [(&str, &str); 11] = [
    ("bool", "bool"),
    ("int8", "signed char"),
    ("uint8", "unsigned char"),
    ("int16", "short"),
    ("uint16", "unsigned short"),
    ("int32", "int"),
    ("uint32", "unsigned"),
    ("int64", "long long"),
    ("uint64", "unsigned long long"),
    ("float32", "float"),
    ("float64", "double"),
];

fn parts_of(arguments: &Arguments, parts: &[Part<'_>], offset: u32) -> Option<Arguments> {
    let mut found = Arguments::default();
    for &(position, key, usual) in parts.iter().chain(&AROUND_LOOP) {
        let given = arguments.get(position, key).filter(|value| !matches!(value, Value::Word(word) if word == "None"));
        let value = given.cloned().or_else(|| Some(Value::Text(Text::made(usual?, offset))));
        found.named.insert(key.to_owned(), value.filter(|_| !arguments.is_open)?);
    }
    Some(found)
}

fn filled(template: &str, parts: &Arguments, offset: u32) -> Option<Value> {
    formatting::substitute(&Text::made(template, offset), parts).map(Value::Text)
}

pub(super) fn of_pycuda(arguments: &Arguments, offset: u32) -> Option<Value> {
    let parts = [(0, "arguments", None), (1, "operation", None), (2, "name", Some("kernel"))];
    filled(OF_PYCUDA, &parts_of(arguments, &parts, offset)?, offset)
}

/// One of the parameters in `raw T x, int32 n`.
struct Parameter {
    name: String,
    /// In C++. A single letter stands for the type of whatever is passed.
    ty: String,
    /// The statements index it themselves.
    is_raw: bool,
}

fn parameters(list: Option<&Value>) -> Option<Vec<Parameter>> {
    let parameter = |text: &str| {
        let [before @ .., ty, name] = &text.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let known = TYPES.iter().find(|(of_numpy, _)| of_numpy == ty).map(|(_, spelled)| *spelled);
        let ty = known.or((ty.len() == 1).then_some(ty))?.to_owned();
        Some(Parameter { name: (*name).to_owned(), ty, is_raw: before.contains(&"raw") })
    };
    list?.as_string()?.split(',').filter(|text| !text.trim().is_empty()).map(parameter).collect()
}

/// A type that the call leaves open is taken for `int` if a parameter of it is an index, and else for `float`.
fn open_types(all: &[&Parameter], operation: &str) -> String {
    let is_index = |parameter: &Parameter| {
        operation.split('[').skip(1).any(|rest| {
            let subscript = rest.split(']').next().unwrap_or_default();
            subscript
                .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .any(|word| word == parameter.name)
        })
    };
    let definition = |open: &&Parameter| {
        let is_integer = all.iter().any(|other| other.ty == open.ty && is_index(other));
        format!("typedef {} {}; ", if is_integer { "int" } else { "float" }, open.ty)
    };
    all.iter().filter(|parameter| parameter.ty.len() == 1).map(definition).collect()
}

pub(super) fn of_cupy(arguments: &Arguments, is_reduction: bool, offset: u32) -> Option<Value> {
    let (inputs, outputs) = (parameters(arguments.get(0, "in_params"))?, parameters(arguments.get(1, "out_params"))?);
    let parts: &[Part<'_>] = if is_reduction {
        &[
            (2, "map_expr", None),
            (3, "reduce_expr", None),
            (4, "post_map_expr", None),
            (5, "identity", Some("0")),
            (6, "name", Some("reduce_kernel")),
            (7, "reduce_type", Some(&outputs.first()?.ty)),
        ]
    } else {
        &[(2, "operation", None), (3, "name", Some("kernel"))]
    };
    let mut parts = parts_of(arguments, parts, offset)?;
    if is_reduction {
        parts.named.insert("operation".to_owned(), filled(REDUCTION, &parts, offset)?);
    }
    let (mut declared, mut elements) = (String::new(), String::new());
    for (qualifier, list) in [("const ", &inputs), ("", &outputs)] {
        for Parameter { name, ty, is_raw } in list {
            declared += &format!("{qualifier}{ty} *{}{name}, ", if *is_raw { "" } else { "_raw_" });
            elements.extend((!is_raw).then(|| format!("{qualifier}{ty} &{name} = _raw_{name}[i]; ")));
        }
    }
    let types = open_types(&inputs.iter().chain(&outputs).collect::<Vec<_>>(), &parts.named["operation"].as_string()?);
    for (key, text) in [("types", types), ("parameters", declared), ("elements", elements)] {
        parts.named.insert(key.to_owned(), Value::Text(Text::made(&text, offset)));
    }
    filled(OF_CUPY, &parts, offset)
}
