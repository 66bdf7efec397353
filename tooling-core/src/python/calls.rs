//! Calls: of the methods of texts and paths, and of the module's own functions.

use super::editing;
use super::evaluate::{Reader, children};
use super::files::inclusion;
use super::templates::{self, Engine};
use super::text::Text;
use super::value::{Arguments, MAX_ITEMS, Value};
use std::path::Path;
use tree_sitter::Node;

fn range(arguments: &[Value]) -> Option<Value> {
    let (numbers, step) = match *arguments {
        [Value::Integer(end)] => (0..end, 1),
        [Value::Integer(start), Value::Integer(end)] => (start..end, 1),
        [Value::Integer(start), Value::Integer(end), Value::Integer(step @ 1..)] => (start..end, step),
        _ => return None,
    };
    let items: Vec<_> = numbers.step_by(step.try_into().ok()?).take(MAX_ITEMS + 1).map(Value::Integer).collect();
    (items.len() <= MAX_ITEMS).then_some(Value::List(items))
}

/// The text that the class of a template is given, or that of the file which it is told to read.
fn template_text(arguments: &Arguments, offset: u32) -> Option<Text> {
    match arguments.get(0, "source").or(arguments.get(0, "text")) {
        _ if !templates::has_usual_syntax(arguments) || arguments.positional.len() > 1 => None,
        Some(Value::Text(text)) => Some(text.clone()),
        _ => inclusion(&arguments.named.get("filename")?.as_path()?, offset),
    }
}

impl<'t> Reader<'t> {
    /// Follows a function of the module with the arguments of one call.
    fn enter(&mut self, position: usize, arguments: &Arguments, offset: u32) -> Option<Value> {
        let function = *self.definitions.get(position)?;
        if arguments.is_open || self.calls.iter().any(|(running, _)| *running == position) || !self.may_repeat(1) {
            return None;
        }
        let (parameters, body) = (function.child_by_field_name("parameters")?, function.child_by_field_name("body")?);
        let globals = self.globals.clone().unwrap_or_else(|| self.names.clone());
        let outer_globals = self.globals.replace(globals.clone());
        let outer_names = std::mem::replace(&mut self.names, globals);
        let outer_results = std::mem::take(&mut self.results);
        let outer_functions = std::mem::take(&mut self.functions);
        self.calls.push((position, offset));
        self.entered.push(function);

        self.forget(parameters);
        let is_plain = |parameter: &Node<'t>| !self.spelling(*parameter).starts_with('*');
        let plain_count = children(parameters).into_iter().take_while(is_plain).count();
        for (index, parameter) in children(parameters).into_iter().enumerate() {
            let name = parameter.named_child(0).unwrap_or(parameter);
            let given = arguments.get(if index < plain_count { index } else { usize::MAX }, &self.spelling(name));
            let value = given.cloned().unwrap_or_else(|| self.field(parameter, "value"));
            self.assign(name, value);
        }
        self.value(body);

        self.calls.pop();
        (self.globals, self.names, self.functions) = (outer_globals, outer_names, outer_functions);
        let mut results = std::mem::replace(&mut self.results, outer_results);
        results.pop().filter(|_| results.is_empty())
    }

    fn arguments(&mut self, call: Node<'t>) -> Arguments {
        let mut arguments = Arguments::default();
        // In `f(x for x in y)`, the generator stands for the whole list of arguments.
        let listed = |list: Node<'t>| if list.kind() == "generator_expression" { vec![list] } else { children(list) };
        for argument in call.child_by_field_name("arguments").map(listed).unwrap_or_default() {
            match (argument.kind(), argument.child_by_field_name("name")) {
                ("keyword_argument", Some(name)) => {
                    _ = arguments.named.insert(self.spelling(name), self.field(argument, "value"))
                }
                ("dictionary_splat", _)
                    if let Some(Value::Dictionary(entries)) =
                        argument.named_child(0).map(|inner| self.value(inner)) =>
                {
                    arguments.named.extend(entries)
                }
                ("dictionary_splat" | "list_splat", _) => arguments.is_open = true,
                _ => arguments.positional.push(self.value(argument)),
            }
        }
        arguments
    }

    pub(super) fn lines_of(&mut self, file: &Path) -> Option<Value> {
        editing::method(&self.files.spelled_out(&inclusion(file, 0)?)?, "readlines", &Arguments::default(), 0)
    }

    pub(super) fn call(&mut self, node: Node<'t>) -> Option<Value> {
        let (function, offset) = (node.child_by_field_name("function")?, self.source.offset_of(node.start_byte()));
        let method = self.spelling(function.child_by_field_name("attribute").unwrap_or(function));
        let is_bound = self.names.contains_key(&self.spelling(function));
        let object = if function.kind() == "attribute" && !is_bound {
            self.field(function, "object")
        } else {
            self.value(function)
        };
        let arguments = self.arguments(node);
        // What a helper compiles for itself is checked in its own file.
        if self.calls.is_empty() && self.is_of_helper(node) && super::TRIGGER.is_match(method.as_bytes()) {
            return None;
        }
        let first = arguments.positional.first();
        let is_member = function.kind() == "attribute" && !is_bound;
        let whole_name = |imported: &str| if is_member { format!("{imported}.{method}") } else { imported.to_owned() };
        Some(match (object, method.as_str()) {
            (Value::Kernel(program, name), _) if !is_member => {
                self.launches.add(program, self.programs.get(program)?, &name, &arguments, offset);
                Value::Unknown
            }
            (Value::Function(position), _) if !is_member => self.enter(position, &arguments, offset)?,
            (Value::Path(file), "read" | "read_text") => Value::Text(inclusion(&file, offset)?),
            (Value::Path(file), "readlines") => self.lines_of(&file)?,
            (path @ Value::Path(_), "resolve" | "absolute" | "open") => path,
            (Value::Dictionary(entries), "items") => {
                let pair = |(key, value): (String, Value)| {
                    Value::List(vec![Value::Text(Text::made(&key, offset)), value.flat()])
                };
                Value::List(entries.into_iter().map(pair).collect())
            }
            (Value::Module(program), "get_function") => Value::Kernel(program, first?.as_string()?),
            (Value::Text(text), name) if editing::METHODS.contains(&name) => {
                editing::method(&self.files.spelled_out(&text)?, name, &arguments, offset)?
            }
            (Value::Text(between), "join") => {
                let Value::List(parts) = first? else { return None };
                Value::of_text(editing::joined(&between, parts))
            }
            (Value::Text(text), "strip" | "lstrip" | "rstrip") if first.is_none() => {
                // An inclusion needs its line ends, and the blank space around a file means nothing to C++.
                let is_blank = |byte: u8| byte.is_ascii_whitespace();
                let is_plain = text.inclusions().is_empty();
                Value::Text(text.trimmed(is_plain && method != "rstrip", is_plain && method != "lstrip", is_blank))
            }
            (text @ Value::Text(_), "encode") => text,
            (array @ Value::Array(_), "copy") => array,
            (Value::Template(engine, template), "render" | "render_unicode") => Value::of_text(templates::render(
                engine,
                &self.files.spelled_out(&template)?,
                arguments,
                &mut self.steps_left,
            )),
            (Value::Imported(name), _) if let Some(engine) = Engine::of_class(&whole_name(&name)) => {
                Value::Template(engine, template_text(&arguments, offset)?)
            }
            (Value::Imported(name), _) if whole_name(&name) == "jinja2.Environment" => {
                templates::has_usual_syntax(&arguments).then(|| Value::Imported(whole_name(&name)))?
            }
            (Value::Imported(name), _) if whole_name(&name) == "re.sub" => {
                let Value::Text(text) = arguments.get(2, "string")? else { return None };
                Value::of_text(editing::substituted(&self.files.spelled_out(text)?, &arguments))
            }
            (_, "dedent" | "cleandoc" | "Template" | "encode") => first?.clone(),
            (_, "open" | "Path" | "abspath" | "realpath") => Value::Path(first?.as_path()?),
            (_, "dirname") => Value::Path(first?.as_path()?.parent()?.to_owned()),
            (Value::Imported(_), "join") => {
                Value::Path(arguments.positional.iter().map(Value::as_path).collect::<Option<_>>()?)
            }
            (_, "range") => range(&arguments.positional)?,
            (_, "str") if let Some(path @ Value::Path(_)) = first => path.clone(),
            (_, "str") => Value::of_text(first?.as_text(offset)),
            (_, "dict") if first.is_none() => Value::Dictionary(
                arguments.named.into_iter().filter(|(_, value)| !matches!(value, Value::Dictionary(_))).collect(),
            ),
            (_, "int" | "int32" | "int64" | "uint32" | "uint64" | "intc") => {
                first.filter(|value| value.as_size().is_some())?.clone()
            }
            (Value::Imported(name), _) => self.library_call(&whole_name(&name), &arguments, offset)?,
            // `from pycuda.compiler import *` binds the name without a trace.
            (Value::Size(_), "SourceModule" | "load_inline" | "nvrtcCreateProgram") => {
                self.library_call(&format!("torch.pycuda.{method}"), &arguments, offset)?
            }
            // A method such as `append` or `update` may change its object.
            (Value::List(_) | Value::Dictionary(_), _) => {
                self.forget(function.child_by_field_name("object")?);
                Value::Unknown
            }
            _ => Value::Unknown,
        })
    }
}
