//! From a project with no usable database to findings.

use crate::support::{Project, Run, each, eventually, files_under, setting};
use serde_json::json;

const KERNEL: &str = "#include \"config.h\"\nvoid release(void *p) { cudaFree(p); }\n";
const MAIN: &str = "int main() { return 7; }\n";
const MAKEFILE: &str =
    "all: program k.o\nprogram: main.o\n\tg++ main.o -o program\nmain.o: main.cc\n\tg++ -c main.cc -o main.o\n";
const KERNEL_RULE: &str = "k.o: src/k.cu\n\t$(CUDA_HOME)/bin/nvcc -Iinclude -c src/k.cu -o k.o\n";
const NINJA: &str = "# made by hand\nflags = -Iinclude $\n    -O2\nrule cuda\n  command = nvcc $flags $extra -c $in -o $out\n\
                     build k.o: cuda src/k.cu | include/config.h\n  extra = -DEXTRA\n";

fn bare(files: &[(&str, &str)]) -> Project {
    let project = Project::new(&[&[("src/k.cu", KERNEL), ("include/config.h", ""), ("main.cc", MAIN)], files].concat());
    std::fs::remove_file(project.path("compile_commands.json")).unwrap();
    project
}

#[test]
fn commands_are_guessed_where_there_are_none() {
    let project = bare(&[]);
    project.run("").exits(0).says("guessed").says("gpu-tidy capture");
    assert_eq!(project.places("src"), ["src/k.cu:2"]);
}

#[test]
fn a_missing_header_hides_what_follows_and_names_its_package() {
    let project = bare(&[("include/config.h", "#include <nccl_device/missing.h>\nncclComm_t comm;\n")]);
    project.run("").exits(1).says("nvidia-nccl-cu12");
    assert_eq!(each(&project.report("")["findings"], "check"), ["clang-diagnostic-error"]);
}

#[test]
fn a_capture_of_make_leaves_the_tree_for_a_real_build() {
    let project = bare(&[("Makefile", &format!("{MAKEFILE}{KERNEL_RULE}"))]);
    project.run("capture -- make -j2").exits(0).says("2 commands");
    assert_eq!(project.places(""), ["src/k.cu:2"]);
    assert!(["main.o", "k.o", "program"].iter().all(|product| !project.path(product).exists()));
    project.tool("make program");
    Run::of(&mut project.program(project.path("program").to_str().unwrap())).exits(7);

    let database = project.read("compile_commands.json");
    project.run("capture -- make program").exits(2).says("up to date");
    project.run("capture --merge -- make -B program").exits(0).says("1 command");
    assert_eq!(project.read("compile_commands.json").len(), database.len());
    Run::of(&mut project.program(project.path("program").to_str().unwrap())).exits(7);
}

#[test]
fn a_build_that_runs_its_product_needs_the_real_compiler() {
    let project = bare(&[("build.sh", "g++ main.cc -o tool && { ./tool; [ $? = 7 ]; }\n")]);
    project.run("capture -- sh build.sh").exits(2).says("1 command").says("--compile");
    project.run("capture --compile -- sh build.sh").exits(0).says("1 command");
}

#[test]
fn ninja_is_captured_or_read() {
    let project = bare(&[("build.ninja", NINJA)]);
    assert_eq!(project.places("-p build.ninja"), ["src/k.cu:2"]);
    project.run("jobs --explain -p build.ninja").prints("-DEXTRA");
    project.run("capture -- ninja").exits(0).says("1 command");
    assert_eq!(project.places(""), ["src/k.cu:2"]);
}

#[test]
fn a_log_is_read() {
    let project = bare(&[(
        "log",
        "make[1]: Entering directory 'src'\r\n[1/1] nvcc -I../include \\\r\n -c k.cu\r\nk.cu(3): warning\r\n",
    )]);
    project.run("capture --from-log log").exits(0).says("1 command");
    assert_eq!(project.places(""), ["src/k.cu:2"]);
}

#[test]
fn a_database_from_elsewhere_is_mapped() {
    let project = bare(&[]);
    let entry = json!({"directory": "/ci/job", "file": "/ci/job/src/k.cu", "command": "nvcc -I/ci/job/include -c /ci/job/src/k.cu"});
    project.write("compile_commands.json", json!([entry]).to_string());
    project.run("").exits(2).says(&format!("--path-map /ci/job={}", project.root.display()));
    assert_eq!(project.places("--path-map /ci/job=."), ["src/k.cu:2"]);
}

#[test]
fn a_compiler_with_a_full_path_is_recorded_and_does_not_run() {
    let nvcc = format!("{}/bin/nvcc", std::env::var("GPU_TIDY_TEST_CUDA13").unwrap());
    let rules =
        format!("{MAKEFILE}{KERNEL_RULE}").replace("g++", "/usr/bin/g++").replace("$(CUDA_HOME)/bin/nvcc", &nvcc);
    let project = bare(&[("Makefile", &rules)]);
    project.run("capture -- make -j2").exits(0).says("2 commands");
    assert!(["main.o", "k.o", "program"].iter().all(|product| !project.path(product).exists()));
    assert_eq!(project.places(""), ["src/k.cu:2"]);
}

#[test]
fn a_folder_that_ninja_has_built_is_captured_whole_and_stays_as_it_was() {
    let rules = "rule cxx\n  command = g++ $flags $in -o $out\nbuild program: cxx main.cc\n  flags = -DCODE=7\n";
    let project = bare(&[("build.ninja", rules), ("main.cc", "int main() { return CODE; }")]);
    project.tool("ninja");
    project.run("capture -- ninja -j 2 program").exits(0).says("1 command");
    project.write("build.ninja", rules.replace("=7", "=8"));
    project.run("capture -- ninja").exits(0).says("1 command");
    project.tool("ninja");
    Run::of(&mut project.program(project.path("program").to_str().unwrap())).exits(8);
}

#[test]
fn an_interrupted_capture_leaves_nothing_behind() {
    let project = bare(&[("Makefile", &format!("slow: main.o\n\ttouch started; exec sleep 600\n{MAKEFILE}"))]);
    std::fs::create_dir(project.path("tmp")).unwrap();
    let capture = project.command("capture -- make").env("TMPDIR", project.path("tmp")).spawn().unwrap();
    eventually("the build is under way", || project.path("started").exists());
    project.tool(&format!("kill -TERM {}", capture.id()));
    Run::end_of(capture).exits(130);
    assert!(files_under(&project.path("tmp")).is_empty() && !project.path("compile_commands.json").exists());
    project.tool("make program");
    Run::of(&mut project.program(project.path("program").to_str().unwrap())).exits(7);
}

#[test]
fn a_capture_says_when_the_disk_is_full_or_its_build_is_killed() {
    let project = bare(&[("Makefile", MAKEFILE), ("killed.sh", "g++ -c main.cc\nkill -KILL $$\n")]);
    project.run("capture -o /dev/full -- make program").exits(2).says("cannot write '/dev/full'");
    project.run("capture -- sh killed.sh").exits(2).says("wrote 1 command").says("SIGKILL");
    assert!(!project.path("main.o").exists() && project.read("compile_commands.json").contains("main.cc"));
}

#[test]
fn pytorch_builds_are_captured_without_nvcc_or_a_gpu() {
    let environment =
        std::env::var("GPU_TIDY_TEST_PYTHON").expect("GPU_TIDY_TEST_PYTHON has PyTorch; scripts/test installs it");
    let setup = "import os, setuptools\nfrom torch.utils.cpp_extension import BuildExtension, CUDAExtension\n\
        extension = CUDAExtension('ops', ['src/k.cu', 'main.cc'], include_dirs=[os.path.abspath('include')])\n\
        build = BuildExtension.with_options(use_ninja=not os.path.exists('no-ninja'))\n\
        setuptools.setup(name='captured-ops', packages=[], ext_modules=[extension], cmdclass={'build_ext': build})\n";
    let load = "from torch.utils.cpp_extension import load\n\
        load('first', ['src/k.cu'], extra_include_paths=['include'])\nload('second', ['main.cc']).run()\n";
    for (command, marker) in [
        ("python setup.py build_ext --inplace", "ninja"),
        ("python setup.py build_ext", "no-ninja"),
        ("pip install --no-build-isolation .", "ninja"),
        ("python load.py", "ninja"),
    ] {
        let project = bare(&[("setup.py", setup), ("load.py", load), (marker, "")]);
        let mut capture = project.command(&format!("capture -- {command}"));
        capture.env("PATH", format!("{environment}/bin:/usr/bin:/bin")).env_remove("CUDA_PATH").env_remove("CUDA_HOME");
        Run::of(&mut capture).exits(0).says("2 commands");
        assert_eq!(project.places("src"), ["src/k.cu:2"], "{command}");
        let products = [files_under(&project.root), files_under(&project.cache)].concat();
        assert!(!products.iter().any(|file| file.extension().is_some_and(|ending| ending == "o" || ending == "so")));
    }
    let project = bare(&[]);
    Run::of(project.program(&format!("{environment}/bin/pip")).args(["show", "captured-ops"])).exits(1);
}

const NEEDS_TILE: &str = "#include <tile.h>\n#if TILE != 8 || !defined(FIRST)\n#error not as it is built\n#endif\n";

#[test]
fn a_rule_may_rename_its_dependency_file() {
    let rules = "all: src/k.o main.o\nsrc/k.o: src/k.cu\n\tnvcc -MT $@ -MD -MP -MF k.Tpo -c -o $@ $< && mv k.Tpo k.Po\n\
        main.o: main.cc\n\tg++ -MMD -c $< && cp main.d main.P && mv main.o moved.o\n\tg++ -Wp,-MD,.main.d -c $< && cat .main.d\n";
    bare(&[("Makefile", rules)]).run("capture -- make").exits(0).says("3 commands");
}

#[test]
fn flags_from_the_environment_are_recorded() {
    let rules = "export NVCC_APPEND_FLAGS := -DTILE=8\nexport CPATH := tiles\n\
        a.o: ; NVCC_PREPEND_FLAGS=-DFIRST nvcc -c a.cu -o a.o\n";
    let project = bare(&[("Makefile", rules), ("a.cu", NEEDS_TILE), ("tiles/tile.h", "")]);
    project.run("capture -- make").exits(0);
    project.run("--no-sdk").exits(0);
}

#[test]
fn a_response_file_that_ninja_deletes_is_recorded() {
    let rule = |name: &str, command: &str| {
        format!(
            "rule {name}\n  command = {command} -c $in -o $out\n  rspfile = $out.rsp\n  rspfile_content = -DTILE=8 -DFIRST \"-Imy tiles\"\n"
        )
    };
    let rules = [rule("cuda", "nvcc --options-file $out.rsp"), rule("cxx", "g++ @$out.rsp")].concat()
        + "build out/a.o: cuda a.cu\nbuild out/b.o: cxx b.cc\n";
    let project = bare(&[("build.ninja", &rules), ("a.cu", NEEDS_TILE), ("b.cc", NEEDS_TILE), ("my tiles/tile.h", "")]);
    for flag in ["", "--compile"] {
        let mut capture = project.command(&format!("capture {flag} -- ninja"));
        let path = format!("{}/bin:{}", setting("GPU_TIDY_TEST_CUDA13"), setting("PATH"));
        Run::of(capture.env("PATH", path)).exits(0).says("2 commands");
        project.run("--no-sdk").exits(0);
    }
}

#[test]
fn a_log_may_change_the_folder() {
    for log in [
        "cd src && nvcc -I../include -c k.cu\n",
        "(cd 'src'; nvcc -I../include -c k.cu)\n",
        "cd include && cd ../src && /usr/bin/nvcc -I../include -c k.cu -o k.o\n",
        "+ cd src\n+ nvcc -I../include -c k.cu\n",
    ] {
        let project = bare(&[("log", log)]);
        project.run("capture --from-log log").exits(0).says("1 command");
        assert_eq!(project.places("--no-sdk"), ["src/k.cu:2"], "{log}");
    }
}

#[test]
fn a_missing_nvcc_has_the_version_that_pytorch_was_built_for() {
    let setup =
        "import subprocess, torch.version\nsubprocess.check_call('nvcc --version && nvcc -c src/k.cu', shell=True)\n";
    let project = bare(&[("setup.py", setup), ("torch/__init__.py", ""), ("torch/version.py", "cuda = '13.0'\n")]);
    let mut capture = project.command(&format!("capture -- {}/bin/python setup.py", setting("GPU_TIDY_TEST_PYTHON")));
    std::fs::create_dir(project.path("empty")).unwrap();
    capture.env("PATH", project.path("empty")).env_remove("CUDA_PATH").env_remove("CUDA_HOME");
    Run::of(&mut capture).exits(0).prints("release 13.0, V13.0");
}
