//! A capture leaves every file as it found it, however the build is spelled.

use crate::support::*;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const MAIN: &str = "int main() { return 7; }\n";

fn bare(files: &[(&str, &str)]) -> Project {
    let project = Project::new(&[&[("main.cc", MAIN)], files].concat());
    std::fs::remove_file(project.path("compile_commands.json")).unwrap();
    project
}

/// Each path's mode and contents, and a file's time, without what a capture is meant to write.
fn state(folder: &Path) -> BTreeMap<PathBuf, String> {
    let is_output = |entry: &walkdir::DirEntry| entry.file_name().to_string_lossy().starts_with("compile_commands.");
    let entries = walkdir::WalkDir::new(folder).into_iter().filter_entry(|entry| !is_output(entry)).map(Result::unwrap);
    let describe = |entry: walkdir::DirEntry| {
        let about = entry.metadata().unwrap();
        let contents = about.is_file().then(|| (about.modified().unwrap(), std::fs::read(entry.path()).unwrap()));
        let text = format!("{:o} {:?} {contents:?}", about.mode(), std::fs::read_link(entry.path()).ok());
        (entry.into_path(), text)
    };
    entries.map(describe).collect()
}

#[track_caller]
fn assert_unchanged(folder: &Path, before: &BTreeMap<PathBuf, String>) {
    let after = state(folder);
    let changed: Vec<_> =
        before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
fn whatever_a_script_does_to_files_is_undone() {
    let script = "set -e\ng++ -c main.cc\nrm gone; echo more >>grown; : >emptied; chmod 600 mode; touch stamp\n\
        echo through >link; ln -sfn grown link; mv tree moved; echo changed >moved/deep/leaf; rm moved/deep/other\n\
        mkdir -p fresh/below; echo new >fresh/below/file; mv fresh tree; chmod 500 tree/below\n\
        rm -r folder; echo now a file >folder; rm file; mkdir file; echo changed >twin; ln linked again; echo x >again\n\
        sed -i s/old/new/ edited; echo outside >../outside; (sleep 600 &)\n";
    let names =
        "gone grown emptied mode stamp target tree/deep/leaf tree/deep/other folder/inner file linked edited first";
    let project = bare(&names.split(' ').map(|name| (name, "old\n")).chain([("build.sh", script)]).collect::<Vec<_>>());
    project.tool("ln -s target link");
    project.tool("ln first twin");
    let top = project.root.parent().unwrap();
    let before = state(top);
    project.run("capture -- sh build.sh").exits(0).says("1 command");
    assert_unchanged(top, &before);
}

#[test]
fn make_clean_and_make_install_leave_the_products_that_were_there() {
    let rules = "program: main.o\n\tg++ main.o -o program\nmain.o: main.cc\n\tg++ -c main.cc\n\
        libm.a: main.o\n\trm -f $@ && ar rcs $@ main.o\nclean:\n\trm -f program main.o\n\
        install: program libm.a\n\tinstall -D program ../bin/program && cp libm.a ../bin\n";
    let project = bare(&[("Makefile", rules)]);
    project.tool("make install");
    let top = project.root.parent().unwrap();
    let before = state(top);
    for command in ["make clean install", "make -B install"] {
        project.run(&format!("capture -- {command}")).exits(0).says("1 command");
        assert_unchanged(top, &before);
    }
}

#[test]
fn an_installed_package_keeps_its_library() {
    let setup = "from setuptools import Extension, setup\n\
        setup(name='demo', version='1', packages=['demo'], ext_modules=[Extension('demo.native', ['native.c'])])\n";
    let project =
        bare(&[("setup.py", setup), ("native.c", "int answer(void) { return 1; }\n"), ("demo/__init__.py", "")]);
    // An environment of its own, which borrows pip and setuptools.
    let python = setting("GPU_TIDY_TEST_PYTHON");
    project.tool(&format!("{python}/bin/python -m venv --without-pip env"));
    let borrowed = project.tool(&format!("find {python}/lib -maxdepth 2 -name site-packages")).out;
    let own = project.tool("find env/lib -name site-packages").out;
    project.write(&format!("{}/borrowed.pth", own.trim()), borrowed);
    let install = "env/bin/python -m pip install --quiet --no-index --no-cache-dir --no-build-isolation .";
    project.tool(&format!("env {install}"));
    let before = state(&project.root);
    assert!(
        before
            .keys()
            .any(|path| path.starts_with(project.path("env")) && path.extension().is_some_and(|it| it == "so"))
    );
    for line in [install, "env/bin/python setup.py -q build_ext --inplace install_lib"] {
        Run::of(project.command("capture -- sh -c").arg(line)).exits(0).says("1 command");
        assert_unchanged(&project.root, &before);
    }
}

#[test]
fn a_capture_that_is_killed_is_undone_too() {
    let project = bare(&[("kept", "old"), ("build.sh", "g++ -c main.cc; rm kept; touch started; exec sleep 600\n")]);
    let before = state(&project.root);
    let mut capture = project.command("capture -- sh build.sh").spawn().unwrap();
    eventually("the build is under way", || project.path("started").exists());
    capture.kill().unwrap();
    // The process that undoes the build holds the output open until it is done.
    Run::end_of(capture);
    assert_unchanged(&project.root, &before);
}

#[test]
fn generated_sources_and_headers_are_saved_beside_the_database() {
    let script = "set -e\necho '#define BESIDE 1' >beside.h; mkdir -p out/gen; ln -s ../../own out/gen/linked; cd out\n\
        echo '#define FORCED 1' >forced.h; echo '#include \"../../api.h\"' >gen/config.h\n\
        echo '#include \"../uses.h\"' >made.cc\n\
        g++ -Igen -I ../own -include forced.h -c ../a.cc made.cc\n";
    let source =
        "#include \"beside.h\"\n#include <config.h>\n#include <linked/h.h>\n#include <i.h>\nint n = BESIDE + FORCED;\n";
    let uses = format!("#include <config.h>\n{OLD}");
    let project =
        bare(&[("build.sh", script), ("a.cc", source), ("own/h.h", DROPPED), ("own/i.h", ""), ("uses.h", &uses)]);
    let before = state(&project.root);
    project.run("capture -- sh build.sh").exits(0).says("2 commands").says("compile_commands.generated");
    assert_unchanged(&project.root, &before);
    assert_eq!(project.places(""), ["own/h.h:1", "uses.h:2"]);
}

#[test]
fn a_real_build_gets_its_own_environment_and_each_call_is_recorded_once() {
    let rules = "main.o: main.cc\n\tg++ -MMD -I$(CUDA_HOME)/extras -include extra.h -c main.cc\n-include main.d\n";
    let project = bare(&[("Makefile", rules), ("sdk/extras/extra.h", "")]);
    let in_sdk = |mut command: std::process::Command| Run::of(command.env("CUDA_HOME", project.path("sdk"))).exits(0);
    in_sdk(project.command("capture --compile -- make")).says("1 command");
    in_sdk(project.program("make")).prints("up to date");
}

#[test]
fn a_capture_ends_with_the_links_of_ccache_on_the_path_even_where_it_cannot_trace() {
    let project = bare(&[("build.sh", "g++ -dumpversion && g++ -c main.cc\n")]);
    let path = format!("/usr/lib/ccache:{}", setting("PATH"));
    assert!(Path::new("/usr/lib/ccache/g++").exists(), "this test needs ccache");
    let capture = |arguments: &str| {
        let mut command = project.command(&format!("capture {arguments} -- sh build.sh"));
        Run::of(command.env("PATH", &path).env("CCACHE_DIR", project.cache.join("objects")))
    };
    capture("").exits(0).says("1 command");
    capture("--compile").exits(0).says("wrote 1 command");
    // A process has only one tracer, so a capture within a capture has none.
    let untraced = format!("--compile -- {BINARY} capture -o inner.json");
    capture(&untraced).exits(2).says("cannot be traced").says("--compile");
    capture(&format!("{untraced} --compile")).says("wrote 1 command to inner.json");
}
