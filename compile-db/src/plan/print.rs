//! The action graph as `clang -ccc-print-phases` prints it.

use super::{Action, Graph, Id, Kind, Side, Type};
use crate::Language;
use crate::options::Options;

struct Printer<'g> {
    graph: &'g Graph,
    options: &'g Options,
    host_triple: String,
    numbers: Vec<Option<usize>>,
    lines: Vec<String>,
}

/// The marker before an action, and the indent that it adds for its own inputs.
const ROOT: (&str, &str) = ("", "");
const FIRST_INPUT: (&str, &str) = ("+- ", "   ");
const LATER_INPUT: (&str, &str) = ("|- ", "|  ");

impl Graph {
    pub(crate) fn print(&self, options: &Options) -> String {
        let numbers = vec![None; self.actions.len()];
        let mut printer =
            Printer { graph: self, options, host_triple: options.host_triple(), numbers, lines: Vec::new() };
        for &root in &self.roots {
            printer.print(root, "", ROOT);
        }
        printer.lines.concat()
    }
}

impl Printer<'_> {
    fn print(&mut self, id: Id, indent: &str, (marker, deeper): (&str, &str)) -> usize {
        if let Some(number) = self.numbers[id] {
            return number;
        }
        let graph = self.graph;
        let action = &graph.actions[id];
        let inner = format!("{indent}{deeper}");
        let mut inputs = Vec::new();
        for (index, &input) in action.inputs.iter().enumerate() {
            let number = self.print(input, &inner, if index == 0 { FIRST_INPUT } else { LATER_INPUT });
            let is_offload = action.kind == Kind::Offload;
            inputs.push(if is_offload {
                format!("\"{}\" {{{number}}}", self.toolchain(&graph.actions[input]))
            } else {
                number.to_string()
            });
        }
        let inputs = inputs.join(", ");
        let what = match action.kind {
            Kind::Input => format!("input, \"{}\"", self.options.inputs[action.source].written),
            Kind::Offload => format!("offload, {inputs}"),
            Kind::BindArch(index) => {
                let default = self.host_triple.split('-').next().unwrap_or_default();
                format!(
                    "bind-arch, \"{}\", {{{inputs}}}",
                    self.options.apple_archs.get(index).map_or(default, String::as_str)
                )
            }
            Kind::Preprocessor => format!("preprocessor, {{{inputs}}}"),
            Kind::Precompiler => format!("precompiler, {{{inputs}}}"),
            Kind::Compiler => format!("compiler, {{{inputs}}}"),
            Kind::Backend => format!("backend, {{{inputs}}}"),
            Kind::Assembler => format!("assembler, {{{inputs}}}"),
            Kind::Tool(name) => format!("{name}, {{{inputs}}}"),
        };
        let kind = graph.offloading;
        let side = match action.side {
            _ if action.kind == Kind::Offload => String::new(),
            Side::Plain => String::new(),
            Side::Host => format!(", (host-{kind})"),
            Side::Device(None) => format!(", (device-{kind})"),
            Side::Device(Some(arch)) => format!(", (device-{kind}, {arch})"),
            Side::Bundle => format!(", (device-{kind}, )"),
        };
        let number = self.lines.len();
        self.lines.push(format!("{indent}{marker}{number}: {what}, {}{side}\n", self.type_name(action)));
        self.numbers[id] = Some(number);
        number
    }

    fn toolchain(&self, dependence: &Action) -> String {
        let (kind, triple) = (self.graph.offloading, self.graph.device_triple);
        match dependence.side {
            Side::Plain | Side::Host => format!("host-{kind} ({})", self.host_triple),
            Side::Device(None) if dependence.output == Type::Image => format!("device-{kind} ({})", self.host_triple),
            Side::Device(None) => format!("device-{kind} ({triple})"),
            Side::Device(Some(arch)) => {
                format!("device-{kind} ({}:{arch})", if arch.is_spirv() { triple } else { arch.triple() })
            }
            Side::Bundle => format!("device-{kind} ({triple}:)"),
        }
    }

    fn type_name(&self, action: &Action) -> String {
        let input = self.options.inputs.get(action.source);
        let language = input.and_then(|input| input.language).map_or("", Language::name);
        let source = if input.is_some_and(|input| input.precompiled) {
            format!("{language}-header")
        } else {
            language.to_owned()
        };
        match action.output {
            Type::Source => return source,
            Type::Preprocessed if source != "c" => return format!("{source}-cpp-output"),
            Type::FatBinary => return format!("{}-fatbin", self.graph.offloading),
            Type::Preprocessed => "cpp-output",
            Type::Dependencies => "dependencies",
            Type::PrecompiledHeader => "precompiled-header",
            Type::Ir => "ir",
            Type::LtoBitcode => "lto-bc",
            Type::Assembly => "assembler",
            Type::Object => "object",
            Type::Image => "image",
            Type::Nothing => "none",
        }
        .to_owned()
    }
}
