//! Finding, loading and planning databases as people have them.

mod common;

use common::Folder;
use compile_db::{Adjustments, Database, Entry, Interpreter, Language, LoadError, Outcome};
use std::os::unix::fs::symlink;

const NAME: &str = "compile_commands.json";
const ENTRY: &str = r#"{"directory": ".", "file": "a.cpp", "command": "g++ -DÄ -c a.cpp", "unknown": [{}]}"#;

/// For each planned entry, the flags of its first job or the reason why it has none.
fn outcomes<'e>(folder: &Folder, entries: impl IntoIterator<Item = &'e Entry>) -> Vec<String> {
    let describe = |outcome| match outcome {
        Outcome::Jobs(jobs) => folder.flags(&jobs[0]),
        Outcome::Skipped(reason) => format!("skipped: {reason}"),
        Outcome::Failed(error) => format!("failed: {error}"),
    };
    let planned = Interpreter::new().plan(entries, |_| Adjustments::default());
    planned.into_iter().map(|planned| describe(planned.outcome)).collect()
}

fn load_and_plan(folder: &Folder, contents: impl AsRef<[u8]>) -> Vec<String> {
    folder.write(NAME, contents);
    outcomes(folder, Database::load(&folder.path).unwrap().entries())
}

fn database(folder: &Folder, commands: &[(&str, &str)]) -> Database {
    commands.iter().map(|(file, command)| Entry::from_command(&folder.path, file, command)).collect()
}

#[test]
fn encodings_line_ends_and_a_trailing_comma_are_accepted() {
    let folder = Folder::with_empty_files(&["a.cpp"]);
    let text = format!("\u{feff}[\r\n{ENTRY},\r\n]\r\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for contents in [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(load_and_plan(&folder, contents), ["-DÄ"]);
    }
}

#[test]
fn a_relative_directory_starts_at_the_real_database() {
    let folder = Folder::with_empty_files(&["a.cpp"]);
    for directory in [r#""directory": ".","#, r#""directory": "","#, ""] {
        let entry = format!(r#"[{{{directory} "file": "../a.cpp", "arguments": ["g++", "-Iinc", "../a.cpp"]}}]"#);
        folder.write(&format!("build/{NAME}"), entry);
        assert_eq!(outcomes(&folder, Database::load(&folder.path).unwrap().entries()), ["-I./build/inc"]);
    }
    symlink(format!("build/{NAME}"), folder.path.join(NAME)).unwrap();
    assert_eq!(outcomes(&folder, Database::load(&folder.path).unwrap().entries()), ["-I./build/inc"]);
}

#[test]
fn a_database_is_found_upward_and_in_build_folders() {
    let folder = Folder::with_empty_files(&["src/deep/a.cpp", "build/debug/compile_commands.json"]);
    assert_eq!(Database::find(folder.path.join("src/deep")).unwrap(), folder.path.join("build/debug").join(NAME));
    assert!(matches!(Database::load(folder.path.join("src")), Err(LoadError::NotFound(_))));
}

#[test]
fn a_malformed_database_is_refused_with_the_place() {
    let folder = Folder::with_empty_files(&[]);
    for (text, expected) in [("", 1), ("{}", 1), ("[\n{\"file\": \"a", 2), (&"[".repeat(100_000), 1)] {
        folder.write(NAME, text);
        assert!(matches!(Database::load(&folder.path), Err(LoadError::Malformed { line, .. }) if line == expected));
    }
}

#[test]
fn a_faulty_entry_fails_alone() {
    let folder = Folder::with_empty_files(&["a.cpp"]);
    let vanished = r#"{"directory": "vanished", "file": "a.cpp", "command": "g++ a.cpp"}"#;
    let found = load_and_plan(&folder, format!(r#"[7, {{"file": "a.cpp"}}, {vanished}, {vanished}, {ENTRY}]"#));
    assert_eq!(found.len(), 4, "{found:?}");
    for (outcome, expected) in found.iter().zip(["entry 1 of", "neither `command`", "vanished", "-DÄ"]) {
        assert!(outcome.contains(expected), "{outcome}");
    }
}

#[test]
fn duplicates_and_internal_calls_are_left_out() {
    let folder = Folder::with_empty_files(&["src/a.cpp"]);
    symlink("src", folder.path.join("alias")).unwrap();
    let database = database(
        &folder,
        &[
            ("src/a.cpp", "clang -cc1 -emit-obj -D A -D INTERNAL -x c++ src/a.cpp"),
            ("src/a.cpp", "g++ -DA -c src/a.cpp -o one.o"),
            ("./src/../src/a.cpp", "g++ -DA -c src/a.cpp -o two.o"),
            ("alias/a.cpp", "g++ -DA -c src/a.cpp"),
            ("src/a.cpp", "g++ -DB -c src/a.cpp"),
            ("start.S", "gcc -c start.S"),
        ],
    );
    assert_eq!(outcomes(&folder, database.entries()), ["-DA", "-DB", "skipped: it is not C, C++, CUDA or HIP"]);
}

#[test]
fn compile_flags_apply_to_every_source_below() {
    let folder = Folder::with_empty_files(&["a.cpp", "sub/b.c", "a.h", ".hidden/c.cpp"]);
    folder.write("compile_flags.txt", "\u{feff}-I\r\nwith space\r\n\r\n-std=c++20\r\n");
    let database = Database::load(&folder.path).unwrap();
    assert_eq!(outcomes(&folder, database.entries()), ["-I./with space -std=c++20", "-I./with space"]);
}

#[test]
fn a_file_with_no_entry_borrows_the_closest_command() {
    let folder = Folder::with_empty_files(&[]);
    let database = database(
        &folder,
        &[
            ("cpu/main.cpp", "g++ -c cpu/main.cpp"),
            ("cpu/io.c", "gcc -c cpu/io.c"),
            ("gpu/scan.cu", "nvcc -arch=sm_80 -c gpu/scan.cu"),
        ],
    );
    for (file, donor, language) in [
        ("cpu/new.cc", "cpu/main.cpp", Language::Cxx),
        ("include/io.h", "cpu/io.c", Language::C),
        ("cpu/kernels.cuh", "gpu/scan.cu", Language::Cuda),
        ("gpu/detail/util.hpp", "gpu/scan.cu", Language::Cuda),
    ] {
        let entry = database.borrow_for(folder.path.join(file)).unwrap();
        assert_eq!(entry.borrowed_from().unwrap(), folder.path.join(donor), "{file}");
        let job = &Interpreter::new().interpret(&entry, &Adjustments::default()).unwrap().jobs()[0];
        assert_eq!((job.file(), job.language()), (&*folder.path.join(file), language));
    }
    assert!(Database::default().borrow_for("a.cpp").is_none());
}
