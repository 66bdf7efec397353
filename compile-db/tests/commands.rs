//! Commands as builds record them, and commands that are faulty.

mod common;

use common::Folder;
use compile_db::{Adjustments, CommandError, Compiler, Emits, Entry, Fate, Interpreter, Language};

fn project() -> Folder {
    Folder::with_empty_files(&["a.cpp", "a.cu", "a.c", "sub/keep"])
}

/// Checks the flags of the first job of `a.cpp`.
#[track_caller]
fn assert_flags(folder: &Folder, command: &str, expected: &str) {
    assert_eq!(folder.flags(&folder.jobs("a.cpp", command)[0]), expected, "{command}");
}

#[track_caller]
fn assert_refused(folder: &Folder, command: &str, expected: &str) {
    let message = folder.interpret("a.cpp", command).unwrap_err().to_string();
    assert!(message.contains(expected), "{command}: {message}");
}

#[test]
fn launchers_are_stripped() {
    let folder = project();
    for launcher in [
        "ccache distcc g++",
        "/usr/bin/sccache clang++-22",
        "env -u LANG BASE=/x nice -n 10 ccache g++",
        "LC_ALL=C mpicxx",
        "cmake -E env A=1 g++",
        "cmake -E __run_co_compile --launcher=/usr/bin/cc -- g++",
        "/bin/sh ../libtool --tag=CXX --mode=compile g++",
        "ccache unknown-compiler",
        "distcc",
    ] {
        assert_flags(&folder, &format!("{launcher} -DA -c a.cpp"), "-DA");
    }
    assert_flags(&folder, "ccache unknown-compiler -DA -I /usr/include/c++ -x c++ a.cpp", "-DA -I/usr/include/c++");
}

#[test]
fn a_chain_gives_the_command_that_compiles_the_file() {
    let folder = project();
    assert_flags(&folder, "cd sub && g++ -Iinc -c ../a.cpp > log 2>&1 && touch done", "-I./sub/inc");
    assert_flags(&folder, "g++ -DSCAN -M a.cpp && g++ -DOTHER -c b.cpp; g++ -DA -c a.cpp || true", "-DA");
    assert_flags(&folder, "(cd sub && g++ -c ../a.cpp -DA)", "-DA");
    assert_flags(&folder, "sh -c 'cd sub && g++ -I. -c ../a.cpp'", "-I./sub");
    assert_flags(&folder, "export CPATH=inc && g++ -c a.cpp && export CPATH=late", "-I./inc");
}

#[test]
fn the_folder_and_the_drivers_mode_apply_to_the_whole_command() {
    let folder = project();
    for start in ["env -C sub g++", "nice env --chdir=sub A=1 g++"] {
        assert_flags(&folder, &format!("{start} -Iinc -c ../a.cpp"), "-I./sub/inc");
    }
    for option in ["-working-directory sub", "-working-directory=sub"] {
        assert_flags(&folder, &format!("clang++ -Iinc {option} -c ../a.cpp"), "-I./sub/inc");
    }
    assert_flags(&folder, "g++ -C -Iinc -c a.cpp", "-I./inc");
    assert_eq!(folder.jobs("a.c", "clang -c a.c --driver-mode=g++")[0].language(), Language::Cxx);
    assert_eq!(folder.jobs("a.c", "clang++ --driver-mode=gcc -c a.c")[0].language(), Language::C);
}

#[test]
fn the_last_word_on_lto_decides() {
    let emits = |flags: &str| project().jobs("a.cpp", &format!("clang++ {flags} -c a.cpp"))[0].emits();
    assert_eq!(emits("-flto=thin -fno-lto"), Emits::Object);
    assert_eq!(emits("-fno-lto -flto"), Emits::Bitcode);
    assert_eq!(emits("-emit-llvm -fno-lto"), Emits::Bitcode);
}

#[test]
fn the_compilers_name_gives_family_language_and_target() {
    let folder = project();
    for (name, file, compiler, language) in [
        ("gcc-13", "a.c", Compiler::Gcc, Language::C),
        ("/usr/bin/g++", "a.c", Compiler::Gcc, Language::Cxx),
        ("mpiCC", "a.c", Compiler::Gcc, Language::Cxx),
        ("amdclang++", "a.cpp", Compiler::Clang, Language::Cxx),
        ("hipcc", "a.cpp", Compiler::Hipcc, Language::Hip),
        ("HIP_PLATFORM=nvidia hipcc", "a.cpp", Compiler::Nvcc, Language::Cuda),
        ("nvcc", "a.cpp", Compiler::Nvcc, Language::Cxx),
        ("kokkos_launch_compiler nvcc_wrapper g++ g++", "a.cpp", Compiler::Nvcc, Language::Cuda),
        ("clang-cl-22", "a.c", Compiler::Cl, Language::C),
        ("CL.EXE /TP", "a.c", Compiler::Cl, Language::Cxx),
    ] {
        let job = &folder.jobs(file, &format!("{name} -c {file}"))[0];
        assert_eq!((job.compiler(), job.language()), (compiler, language), "{name}");
    }
    assert_eq!(folder.jobs("a.c", "aarch64-linux-gnu-gcc-12 -c a.c")[0].triple(), "aarch64-unknown-linux-gnu");
}

#[test]
fn cl_commands_follow_windows_quoting() {
    let folder = project();
    let command = r#""C:\Program Files\cl.exe" /nologo /std:c++20 /Iinc\deep /D "SUM=1 + 2" /DT=\"abc\" /WX /c a.cpp"#;
    assert_flags(&folder, command, r#"-std=c++20 -I./inc/deep -DSUM=1 + 2 -DT="abc""#);
    assert_flags(&folder, "cl /DSELF=a.cpp /DN#4 /Zp a.cpp /link /DLL", "-DSELF=a.cpp -DN=4 -fpack-struct=1");
    folder.write("cl.rsp", r#"/I"a b\c" /DQ='x'"#);
    assert_flags(&folder, "/usr/bin/clang-cl @cl.rsp -c -- a.cpp", "-I./a b/c -DQ='x'");
}

#[test]
fn flags_that_clang_would_refuse_are_left_out() {
    let folder = project();
    let gcc_only = "-fipa-pta -mindirect-branch=thunk --param n=5 -mno-avx256-split-unaligned-load -mavx512er";
    assert_flags(&folder, &format!("g++ {gcc_only} -mavx2 -c a.cpp"), "-mavx2");
    assert_flags(&folder, "g++ -Werror -Werror=shadow -Werror=error -pedantic-errors -c a.cpp", "-Wshadow");
    assert_flags(&folder, "g++ -isystem /usr/lib/gcc/x/12/include -c a.cpp", "-idirafter /usr/lib/gcc/x/12/include");
    folder.write("pre.h", "");
    folder.write("pre.h.gch", "");
    assert_flags(&folder, "g++ -include pre.h -c a.cpp", "-Xclang -include -Xclang ./pre.h");
}

#[test]
fn a_front_end_call_keeps_its_side() {
    let folder = project();
    let command = "clang -cc1 -triple nvptx64-nvidia-cuda -aux-triple x86_64-pc-linux-gnu -S -fcuda-is-device \
                   -target-cpu sm_80 -include __clang_cuda_runtime_wrapper.h -D A -x cuda a.cu";
    let [job] = &folder.jobs("a.cu", command)[..] else { panic!("one job is expected") };
    assert_eq!((job.target().as_str(), folder.flags(job).as_str()), ("sm_80", "-DA"));
}

#[test]
fn flags_that_load_code_never_reach_clang() {
    let folder = project();
    folder.write("inner.rsp", "-fplugin=plugin.so");
    for flags in [
        "-fplugin=plugin.so -fpass-plugin=plugin.so -B plugin -specs=plugin --config plugin",
        "-Xclang -load -Xclang plugin.so -Xclang -add-plugin -Xclang plugin",
        "-Wp,-load,plugin.so -Xpreprocessor -fplugin=plugin.so -Xarch_host -fplugin=plugin.so",
        "-Xcompiler -fplugin=plugin.so -ccbin plugin /clang:-fplugin=plugin.so @inner.rsp",
        "-Werror=p,-load,plugin.so",
        "-iprefix -std=c99 -iprefix -fplugin=plugin.so",
        "-iprefix '' -include -fplugin=plugin.so",
        "--target=./plugin -include @inner.rsp",
    ] {
        for compiler in ["clang++", "nvcc", "clang-cl"] {
            let Ok(invocation) = folder.interpret("a.cpp", &format!("{compiler} {flags} -c a.cpp")) else { continue };
            let is_inert = |word: &String| word.starts_with("-iprefix") || word.starts_with('/');
            let arguments = invocation.jobs()[0].arguments();
            let loads = |word: &String| word.starts_with('@') || word.contains("plugin") && !is_inert(word);
            assert!(!arguments.iter().any(loads), "{compiler} {flags}: {arguments:?}");
        }
    }
}

#[test]
fn every_word_is_accounted_for() {
    let command = "ccache nvcc -DA -Wall --unheard-of -Xptxas -v -arch sm_80 -c a.cu -o a.o";
    let invocation = project().interpret("a.cu", command).unwrap();
    let words: Vec<_> = invocation.arguments().iter().map(|argument| argument.words.join(" ")).collect();
    assert_eq!(words, ["ccache", "-DA", "-Wall", "--unheard-of", "-Xptxas -v", "-arch sm_80", "-c", "a.cu", "-o a.o"]);
    assert_eq!(invocation.arguments()[1].fate, Fate::Kept);
    assert!(matches!(invocation.arguments()[3].fate, Fate::Dropped(_)));
}

#[test]
fn adjustments_surround_the_commands_own_flags() {
    let folder = project();
    let mut adjustments = Adjustments::default();
    adjustments.before.push("-DFIRST".to_owned());
    adjustments.after.push("-DA".to_owned());
    adjustments.removed.push("-DGONE".to_owned());
    let entry = Entry::from_command(&folder.path, "a.cu", "nvcc -DA -UA -DGONE -c a.cu");
    let flags = folder.flags(&Interpreter::new().interpret(&entry, &adjustments).unwrap().jobs()[0]);
    assert!(flags.ends_with("-DFIRST -DA -UA -DA"), "{flags}");
}

#[test]
fn faulty_commands_are_refused_by_name() {
    let folder = project();
    assert_refused(&folder, "g++ `touch made` -c a.cpp", "`touch made`");
    assert_refused(&folder, "g++ \"-I$(touch made)\" -c a.cpp", "$(touch made)");
    assert!(!folder.path.join("made").exists());
    assert_refused(&folder, "g++ '-DA -c a.cpp", "unclosed");
    assert_refused(&folder, " ", "names no compiler");
    assert_refused(&folder, "cd vanished && g++ -c a.cpp", "vanished");
    assert_refused(&folder, "g++ @missing.rsp a.cpp", "missing.rsp");
    assert_refused(&folder, "nvcc -optf sub a.cpp", "not a regular file");
    folder.write("one.rsp", "@two.rsp");
    folder.write("two.rsp", "@./one.rsp");
    assert_refused(&folder, "g++ @one.rsp a.cpp", "one.rsp' includes itself");
    folder.write("wide.rsp", "-\0D\0A\0");
    assert_refused(&folder, "g++ @wide.rsp a.cpp", "NUL");
}

#[test]
fn options_files_have_limits() {
    let folder = project();
    let is_past_limit =
        |command| matches!(folder.interpret("a.cpp", command), Err(CommandError::TooManyOptionsFiles(_)));
    for level in 0..40 {
        folder.write(&format!("deep{level}"), format!("@deep{}", level + 1));
        folder.write(&format!("wide{level}"), format!("@wide{0} @wide{0}", level + 1));
    }
    folder.write("deep40", "-DA");
    folder.write("wide40", "-DA");
    assert_flags(&folder, "g++ @deep9 a.cpp", "-DA");
    assert!(is_past_limit("g++ @deep8 a.cpp"));
    assert!(is_past_limit("g++ @wide15 a.cpp"));
    folder.write("small", " ");
    folder.write("large", " ".repeat(16 << 20));
    assert_refused(&folder, "g++ @small @large a.cpp", "16 MiB");
}
