//! No command, options file or database makes the crate panic, overflow its stack or hang.

mod common;

use common::{Folder, pick};
use compile_db::{Adjustments, Database, Entry, Interpreter, Selection};
use fastrand::Rng;

const COMPILERS: &[&str] =
    &["nvcc", "nvcc.exe", "nvcc_wrapper", "clang", "clang --driver-mode=cl", "hipcc", "cl", "ccache", "sh -c", ""];
const OPTIONS: &str = "-D -U -I -include -x -o -l -O -std= -arch -code -gencode arch= compute_90a sm_80 all native cu hip \
    gfx90a :xnack+ amdgcnspirv --offload-arch= --no-offload-arch= --offload-device-only --offload-host-only -fgpu-rdc \
    --offload-new-driver --no-offload-new-driver -fopenmp -fopenmp-targets= -fsanitize= address --target= -apple-macos \
    -m32 -march= -cc1 -fcuda-is-device -c -S -E -M -ptx -emit-llvm -fsyntax-only -Xcompiler -Xclang -Xarch_ -Wp, \
    -Xpreprocessor -Xopenmp-target /clang: /Tp /TP /link /Zp -Werror= -optf @ @file file a.cu b.cpp c.hip d.h e.o cd export";
const PUNCTUATION: &[&str] =
    &["\"", "'", "\\", ",", "=", "-", "/", "..", "&&", ";", "(", ")", ">", "$", "`", "[", "\n", "\0", "é", "𝄞", ":"];

fn text(rng: &mut Rng) -> String {
    let options: Vec<_> = OPTIONS.split_whitespace().collect();
    let piece = |rng: &mut Rng| {
        let choices = if rng.u8(..6) == 0 { PUNCTUATION } else { &options };
        [pick(rng, choices), pick(rng, &[" ", " ", ""])].concat()
    };
    (0..rng.usize(..14)).map(|_| piece(rng)).collect()
}

fn exercise(entry: &Entry) -> bool {
    let Ok(invocation) = Interpreter::new().interpret(entry, &Adjustments::default()) else { return false };
    invocation.phases();
    let jobs = invocation.jobs();
    for selection in [Selection::Host, Selection::Device(None), Selection::All] {
        for job in selection.pick(&jobs).unwrap_or_default() {
            assert!(job.arguments().iter().all(|word| !word.contains('\0') || job.file().as_os_str() == word.as_str()));
        }
    }
    true
}

#[test]
fn random_commands_and_options_files() {
    const COUNT: usize = 5000;
    let (folder, mut rng) = (Folder::with_empty_files(&["file"]), Rng::with_seed(1));
    let mut understood = 0;
    for round in 0..COUNT {
        if round % 20 == 0 {
            folder.write("file", text(&mut rng));
        }
        let file = pick(&mut rng, &["a.cu", "b.cpp", "c.hip", "d.h", ""]);
        let line = format!("{} {} {file}", pick(&mut rng, COMPILERS), text(&mut rng));
        understood += usize::from(exercise(&Entry::from_command(&folder.path, file, &line)));
        exercise(&Entry::from_arguments(&folder.path, file, line.split(' ')));
    }
    assert!(understood > COUNT / 3, "only {understood} commands got past the first checks");
}

#[test]
fn long_runs_of_options_that_forward_to_each_other() {
    let folder = Folder::with_empty_files(&[]);
    let runs =
        ["-Xpreprocessor=", "-Wp,", "-Xarch_host -Xpreprocessor ", "/clang:-Xpreprocessor=", "-Xcompiler=", "( "];
    for (compiler, run) in ["clang", "nvcc.exe", "cl"].into_iter().flat_map(|compiler| runs.map(|run| (compiler, run)))
    {
        exercise(&Entry::from_command(&folder.path, "a.cu", &format!("{compiler} {} a.cu", run.repeat(5000))));
    }
}

#[test]
fn damaged_databases() {
    let (folder, mut rng) = (Folder::with_empty_files(&[]), Rng::with_seed(2));
    let intact = r#"[{"directory": ".", "file": "a.cu", "command": "nvcc -DA=\"é\" a.cu"},
                     {"file": "b.cpp", "arguments": ["g++", "\u0041", "b.cpp"]},]"#;
    for _ in 0..1000 {
        let mut bytes = intact.as_bytes().to_vec();
        for _ in 0..rng.usize(1..4) {
            let place = rng.usize(..bytes.len());
            bytes[place] = if rng.bool() { rng.u8(..) } else { bytes[rng.usize(..bytes.len())] };
        }
        folder.write("compile_commands.json", bytes);
        if let Ok(database) = Database::load(&folder.path) {
            Interpreter::new().plan(database.entries(), |_| Adjustments::default());
            database.borrow_for("new.h").as_ref().map(exercise);
        }
    }
}
