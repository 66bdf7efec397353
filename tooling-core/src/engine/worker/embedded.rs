//! A job for a program in a Python file: its text is parsed in the file's place, and all results are then moved back.

use super::{Request, Response};
use crate::base::files::{digest, real};
use crate::base::location::{Location, Span};
use crate::base::sources::Source;
use crate::check::finding::Incomplete;
use crate::python::{self, Cells, Compiler, Program, Text};
use crate::{Finding, KernelRecord};
use serde_json::Value;
use std::path::{Path, PathBuf};

const UNKNOWN_TEXT: &str = "its text is put together or compiled in a way that is not followed, so it was not checked";

/// The Python file, or one that it reads and edits.
struct File {
    path: PathBuf,
    source: Source,
    /// The offset that a program's text gives to its first byte.
    start: u32,
}

/// From places in a program's text to places in the files that it comes from.
struct Places {
    text: Text,
    program: Source,
    python: File,
    read: Vec<File>,
    /// Those of a notebook.
    cells: Option<Cells>,
}

pub(super) fn analyse(
    request: &Request,
    analyse_text: impl Fn(&Request) -> Result<Response, String>,
) -> Result<Response, String> {
    let path = real(&request.file);
    let unsaved = |path: &Path| request.overlay.iter().find(|(file, _)| file == path).map(|(_, text)| text.clone());
    let bytes =
        unsaved(&path).map_or_else(|| std::fs::read(&path), Ok).map_err(|error| format!("cannot read it: {error}"))?;
    let mut program = python::program_for(&request.arguments, &path, &bytes, &unsaved)?;
    let analyse_program = |program: &Option<Program>| {
        let text = program.as_ref().and_then(|program| program.text.clone()).unwrap_or_default();
        let mut own = request.clone();
        own.overlay.retain(|(file, _)| *file != path);
        own.overlay.push((path.clone(), text.bytes()));
        own.analysis.symbols = false;
        analyse_text(&own).map(|response| (text, response))
    };
    let (mut text, mut response) = analyse_program(&program)?;
    // The error may well come from the guess at its types.
    if let Some(guessed) = program.as_mut().filter(|program| program.compiler == Compiler::CuPyForEachType)
        && response.part.has_errors()
    {
        guessed.text = None;
        (text, response) = analyse_program(&program)?;
    }

    let (part, hash) = (&mut response.part, digest(&bytes));
    let cells = Cells::of(&bytes).ok();
    let read = program.iter().flat_map(|program| &program.read);
    let read =
        read.map(|file| File { path: file.path.clone(), source: Source::new(file.bytes.to_vec()), start: file.start });
    let python = File { path, source: Source::new(bytes), start: 0 };
    let places = Places { program: Source::new(text.bytes()), text, python, read: read.collect(), cells };
    part.inputs
        .files
        .iter_mut()
        .filter(|(file, _)| *file == request.file)
        .for_each(|(_, known)| known.clone_from(&hash));
    part.inputs.files.extend(program.iter().flat_map(|program| program.inputs.clone()));
    part.inputs.files.sort();
    part.inputs.files.dedup();
    part.findings.iter_mut().for_each(|finding| places.move_finding(finding));
    part.incomplete.retain(|function| !function.function.starts_with("__gpu_tidy"));
    part.incomplete.iter_mut().for_each(|function| places.move_location(&mut function.location));
    part.skipped
        .iter_mut()
        .for_each(|(first, last)| [first, last].into_iter().for_each(|end| places.move_location(end)));
    for fact in &mut part.facts {
        if let Ok(mut value) = serde_json::from_str(&fact.value) {
            places.move_within(&mut value);
            fact.value = value.to_string();
        }
    }
    if let Some(program) = program.filter(|program| program.text.is_none()) {
        let location = places.location_of(program.offset);
        part.incomplete.push(Incomplete {
            location: location.clone(),
            function: program.name.clone(),
            reason: UNKNOWN_TEXT.to_owned(),
            start: None,
        });
        let record = KernelRecord {
            name: program.name,
            lines: Some((location.line, location.line)),
            location,
            gap: Some(UNKNOWN_TEXT.to_owned()),
            ..KernelRecord::default()
        };
        part.facts.extend(record.into_fact(None));
    }
    Ok(response)
}

impl Places {
    fn file_at(&self, offset: u32) -> &File {
        self.read.iter().rfind(|file| file.start <= offset).unwrap_or(&self.python)
    }

    fn location_of(&self, offset: u32) -> Location {
        let file = self.file_at(offset);
        let (line, column) = file.source.line_and_column((offset - file.start) as usize);
        Location::new(&file.path, line, column)
    }

    fn in_file(&self, line: u32, column: u32) -> Location {
        self.location_of(self.text.offset_of(self.program.offset(line, column)))
    }

    fn move_location(&self, location: &mut Location) {
        if location.file == self.python.path {
            *location = self.in_file(location.line, location.column);
        }
    }

    fn move_finding(&self, finding: &mut Finding) {
        let notes = finding.notes.iter_mut().map(|note| &mut note.location);
        notes
            .chain(&mut finding.origin.macros)
            .chain([&mut finding.location])
            .for_each(|place| self.move_location(place));
        let Location { line, column, .. } = finding.location;
        let cells = self.cells.as_ref().filter(|_| finding.location.file == self.python.path);
        if let Some([cell, line, column]) =
            cells.and_then(|cells| cells.place_of(self.python.source.offset(line, column) as u32))
        {
            finding.note(finding.location.clone(), format!("this is line {line}, column {column} of cell {cell}"));
        }
        finding.fix = finding.fix.take().and_then(|mut fix| {
            fix.hashes.remove(&self.python.path);
            for edit in fix.edits.iter_mut().filter(|edit| edit.span.file == self.python.path) {
                let range = self.text.editable(edit.span.start as usize..edit.span.end as usize, &edit.text)?;
                let file = self.file_at(range.start);
                edit.span =
                    Span { file: file.path.clone(), start: range.start - file.start, end: range.end - file.start };
                fix.hashes.insert(file.path.clone(), digest(&file.source.bytes));
            }
            Some(fix)
        });
    }

    /// Moves the locations in a fact, and the lines of a kernel's record.
    fn move_within(&self, value: &mut Value) {
        let is_here = |place: &Value| place["file"].as_str() == self.python.path.to_str();
        let number = |value: &Value| value.as_u64().map(|number| number as u32);
        let moved = |place: &Value| Some(self.in_file(number(&place["line"])?, number(&place["column"]).unwrap_or(1)));
        if is_here(value)
            && let Some(Location { file, line, column, .. }) = moved(value)
        {
            (value["file"], value["line"], value["column"]) =
                (file.to_string_lossy().into(), line.into(), column.into());
        }
        if is_here(&value["location"])
            && let Some(own) = moved(&value["location"])
            && let Some(ends) = value.get_mut("lines").and_then(Value::as_array_mut)
        {
            for end in ends {
                // A line may start with text from elsewhere.
                let start = self.in_file(number(end).unwrap_or(1), 1);
                *end = if start.file == own.file { start.line } else { own.line }.into();
            }
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.move_within(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.move_within(field)),
            _ => {}
        }
    }
}
