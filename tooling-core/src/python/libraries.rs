//! The calls that compile a text, and what each library adds to it.

use super::elementwise;
use super::evaluate::Reader;
use super::text::Text;
use super::value::{Arguments, Value};
use super::{Compiler, Program};
use regex::bytes::Regex;
use std::sync::LazyLock;

/// What `load_inline` puts before the CUDA sources.
const TORCH_HEADERS: &str = "#include <torch/types.h>\n#include <cuda.h>\n#include <cuda_runtime.h>\n";
/// Declares what CUDA 12 removed, so that the kernels are checked all the same. `gpu-deprecated-api` reports the use.
const TEXTURE_REFERENCES: &str = "#include <gpu_tidy_texture_references.h>\n";
static TEXTURE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m-u)^\s*texture\s*<").expect("the pattern is valid"));
/// The bytes of NumPy's element types.
const ELEMENT_BYTES: [(&str, i64); 4] = [("8", 1), ("16", 2), ("32", 4), ("64", 8)];

fn is_true(flag: Option<&Value>) -> bool {
    flag.and_then(Value::truth) == Some(true)
}

fn strings(list: Option<&Value>) -> Vec<String> {
    list.iter().flat_map(|list| list.items()).filter_map(Value::as_string).collect()
}

/// The sources, one after the other, between what the library writes.
fn wrapped(before: &str, sources: &Value, after: &str, offset: u32) -> Option<Text> {
    let has_texture = |source: &Value| matches!(source, Value::Text(text) if TEXTURE.is_match(&text.bytes()));
    let textures = if sources.items().iter().any(has_texture) { TEXTURE_REFERENCES } else { "" };
    let mut text = Text::made(&format!("{textures}{before}"), offset);
    for source in sources.items() {
        let Value::Text(source) = source else { return None };
        text.push(source);
        text.push(&Text::made("\n", source.offset_of(usize::MAX)));
    }
    text.push(&Text::made(after, offset));
    Some(text)
}

/// The size of an array such as `cupy.zeros((4, 8), dtype=cupy.float32)`.
fn array(arguments: &Arguments) -> Option<Value> {
    let element = match arguments.get(1, "dtype") {
        None => 8,
        Some(ty) => {
            let name = if let Value::Imported(name) = ty { name.clone() } else { ty.as_string()? };
            ELEMENT_BYTES
                .iter()
                .find(|(bits, _)| name.ends_with(bits) && (name.contains("float") || name.contains("int")))?
                .1
        }
    };
    let bytes = arguments
        .get(0, "shape")?
        .items()
        .iter()
        .fold(Value::Integer(element), |bytes, size| bytes.combined("*", size));
    Some(Value::Array(Box::new(bytes)))
}

impl Reader<'_> {
    /// The position of a program, which an earlier call or iteration may have made too.
    fn add_program(&mut self, program: Program) -> Option<usize> {
        let is_same = |known: &Program| match (&known.text, &program.text) {
            (Some(old), Some(new)) => known.options == program.options && old.spells_as(new),
            (None, None) => known.offset == program.offset,
            _ => false,
        };
        if let Some(position) = self.programs.iter().position(is_same) {
            return Some(position);
        }
        if self.is_second_look && program.text.is_none() {
            return None;
        }
        self.programs.push(program);
        Some(self.programs.len() - 1)
    }

    /// `name` is the whole name of an imported function.
    pub(super) fn library_call(&mut self, name: &str, arguments: &Arguments, offset: u32) -> Option<Value> {
        let (function, is_of) =
            (name.rsplit('.').next()?, |package: &str| name.split('.').any(|part| part.starts_with(package)));
        let given = |position, key| arguments.get(position, key).filter(|value| !matches!(value, Value::Word(_)));
        let folders = |list| strings(list).into_iter().map(|folder| format!("-I{folder}"));
        let (compiler, text, options) = match function {
            "zeros" | "ones" | "empty" if is_of("cupy") || is_of("gpuarray") => return array(arguments),
            "mem_alloc" if is_of("pycuda") => {
                return Some(Value::Array(Box::new(arguments.positional.first()?.clone())));
            }
            "load_inline" if is_of("torch") => {
                let headers = if is_true(arguments.named.get("no_implicit_headers")) { "" } else { TORCH_HEADERS };
                let options =
                    strings(given(6, "extra_cuda_cflags")).into_iter().chain(folders(given(9, "extra_include_paths")));
                (Compiler::Torch, wrapped(headers, given(2, "cuda_sources")?, "", offset), options.collect())
            }
            "RawKernel" | "RawModule" if is_of("cupy") => {
                // Naming an instance of a template makes it.
                let instances =
                    strings(arguments.named.get("name_expressions")).into_iter().map(|name| format!("(void)&{name};"));
                let after = format!("inline void __gpu_tidy_instances() {{ {} }}\n", instances.collect::<String>());
                (Compiler::CuPy, wrapped("", given(0, "code")?, &after, offset), strings(given(2, "options")))
            }
            "SourceModule" | "DynamicSourceModule" if is_of("pycuda") => {
                let (before, after) =
                    if is_true(arguments.get(4, "no_extern_c")) { ("", "") } else { ("extern \"C\" {\n", "}\n") };
                let linked = (function == "DynamicSourceModule").then(|| "-rdc=true".to_owned());
                let options =
                    strings(given(2, "options")).into_iter().chain(folders(given(8, "include_dirs"))).chain(linked);
                (Compiler::PyCuda, wrapped(before, given(0, "source")?, after, offset), options.collect())
            }
            "ElementwiseKernel" if is_of("pycuda") => {
                let text =
                    elementwise::of_pycuda(arguments, offset).and_then(|source| wrapped("", &source, "", offset));
                (Compiler::PyCuda, text, strings(given(4, "options")))
            }
            "ElementwiseKernel" | "ReductionKernel" if is_of("cupy") => {
                let source = elementwise::of_cupy(arguments, function == "ReductionKernel", offset);
                let text = source.and_then(|source| wrapped("", &source, "", offset));
                (Compiler::CuPyForEachType, text, strings(arguments.named.get("options")))
            }
            "ReductionKernel" if is_of("pycuda") => (Compiler::PyCuda, None, Vec::new()),
            "nvrtcCreateProgram" => (Compiler::Nvrtc, wrapped("", given(0, "src")?, "", offset), Vec::new()),
            "Program" if name.starts_with("cuda.core") && given(1, "code_type")?.as_string()? == "c++" => {
                (Compiler::Nvrtc, wrapped("", given(0, "code")?, "", offset), Vec::new())
            }
            _ => return None,
        };
        let kernel = given(1, "name").and_then(Value::as_string).filter(|_| function == "RawKernel");
        let name = kernel.clone().unwrap_or_else(|| function.to_owned());
        let offset = self.calls.first().map_or(offset, |(_, outermost)| *outermost);
        let position = self.add_program(Program { options, ..Program::new(compiler, offset, name, text) })?;
        Some(kernel.map_or(Value::Module(position), |kernel| Value::Kernel(position, kernel)))
    }
}
