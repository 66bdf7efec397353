//! A cache that travels: to another path, and through a shared folder. `tests/python` has the stores that are servers.

use crate::support::*;

fn checkout() -> Project {
    Project::new(&[("a.cpp", "#include \"h.h\"\n"), ("b.cpp", DROPPED), ("h.h", DROPPED)])
}

#[track_caller]
fn assert_cached(project: &Project, arguments: &str, is_cached: bool) -> Run {
    let run = project.run(&format!("{arguments} --format json")).exits(0);
    assert_eq!(each(&run.json()["jobs"], "cached"), [is_cached; 2]);
    assert_eq!(project.places_in(&run.json()), ["b.cpp:1", "h.h:1"]);
    run
}

#[test]
fn a_cache_serves_a_checkout_under_another_path_and_fixes_its_files() {
    let (first, second) = (checkout(), checkout());
    [&first, &second].iter().for_each(|project| project.write("h.h", OLD));
    assert_cached(&first, "", false);
    first.tool(&format!("cp -r {} {}", first.cache.display(), second.cache.display()));
    assert_cached(&second, "--fix", true);
    assert_eq!((first.read("h.h").as_str(), second.read("h.h").as_str()), (OLD, NEW));
}

#[test]
fn a_folder_shares_results_and_a_read_only_run_adds_none() {
    let store = tempfile::tempdir().unwrap();
    let remote = format!("--remote-cache {}", store.path().display());
    assert_cached(&checkout(), &format!("{remote} --remote-cache-read-only"), false);
    assert!(files_under(store.path()).is_empty());
    assert_cached(&checkout(), &remote, false);
    assert_cached(&checkout(), &format!("{remote} --remote-cache-read-only"), true);

    files_under(store.path()).iter().for_each(|file| std::fs::write(file, "damaged").unwrap());
    assert_eq!(assert_cached(&checkout(), &remote, false).err.matches("remote cache").count(), 1);
    assert_cached(&checkout(), &remote, true);
}

#[test]
fn a_store_that_cannot_be_written_is_one_warning() {
    let project = checkout();
    assert_eq!(assert_cached(&project, "--remote-cache h.h/below", false).err.matches("remote cache").count(), 1);
}

#[test]
fn shards_from_different_paths_merge() {
    let (first, second) = (checkout(), checkout());
    first.run("--shard 1/2 --format json -o 1.json").exits(0);
    second.run(&format!("--shard 2/2 --format json -o {}", first.path("2.json").display())).exits(0);
    assert_eq!(first.places("merge 1.json 2.json"), ["b.cpp:1", "h.h:1"]);
}

#[test]
fn a_library_is_known_by_where_it_lives_unless_the_settings_say_otherwise() {
    let project = Project::new(&[("a.cpp", "#include <library.h>\n")]);
    project.commit(".");
    let outside = project.root.with_file_name("site-packages");
    project.write(outside.join("library.h").to_str().unwrap(), DROPPED);
    project.database(&["a.cpp"], &format!("-I{}", outside.display()));
    assert_eq!(project.places(""), NONE);
    project.write(".gpu-tidy", "ProjectFolders: [../site-packages]\n");
    assert_eq!(project.places("").len(), 1);
}

/// Changes the text of every record of a store, with its checksum.
fn alter(store: &std::path::Path, old: &str, new: &str) {
    let mut count = 0;
    for file in files_under(&store.join("results")) {
        let body = std::fs::read_to_string(&file).unwrap()[32..].to_owned();
        count += body.matches(old).count();
        let body = body.replace(old, new);
        std::fs::write(file, format!("{}{body}", &blake3::hash(body.as_bytes()).to_hex()[..32])).unwrap();
    }
    assert!(count > 0, "no record has {old}");
}

#[test]
fn no_edit_comes_from_the_store() {
    let store = tempfile::tempdir().unwrap();
    let remote = format!("--remote-cache {}", store.path().display());
    let checkout = || Project::new(&[("a.cpp", OLD)]);
    checkout().run(&remote).exits(0);
    alter(store.path(), "\"text\":\"cudaDeviceSynchronize\"", "\"text\":\"/* altered */ cudaDeviceSynchronize\"");
    alter(store.path(), "is gone in", "is away in");
    let remote = format!("{remote} --remote-cache-read-only");
    for way in
        ["--diff", "--format json", "--format sarif", "--format html", "--export-fixes -", "--shard 1/1 --format json"]
    {
        let out = checkout().run(&format!("{remote} {way}")).exits(0).prints("cudaDeviceSynchronize").out;
        assert!(!out.contains("/* altered"), "{way}: {out}");
    }
    for later in [&remote, ""] {
        let project = checkout();
        // A run that shows no edit takes the record, and that must not leave it behind as a local one.
        project.run(&remote).exits(0).prints("is away in");
        project.run(&format!("{later} --fix")).exits(0);
        assert_eq!(project.read("a.cpp"), NEW);
    }
}

#[test]
fn no_edit_comes_from_a_fact_in_the_store() {
    let store = tempfile::tempdir().unwrap();
    let source = "#include <ATen/core/Tensor.h>\n__global__ void k(float *);\nvoid run(at::Tensor t) { k<<<1, 1>>>(t.data_ptr<float>()); }\n";
    let arguments = format!(
        "--remote-cache {} --no-pch --checks=-*,torch-device-guard a.cu -- nvcc -std=c++17 -I{}",
        store.path().display(),
        setting("GPU_TIDY_TEST_TORCH")
    );
    Project::new(&[("a.cu", source)]).run(&arguments).exits(0);
    alter(store.path(), "const c10::DeviceGuard", "altered");
    Project::new(&[("a.cu", source)]).run(&format!("--diff {arguments}")).exits(0).prints("const c10::DeviceGuard");
}

#[test]
fn a_record_cannot_have_another_file_quoted() {
    let store = tempfile::tempdir().unwrap();
    let remote = format!("--remote-cache {}", store.path().display());
    let checkout = || Project::new(&[("a.cpp", DROPPED), ("private.txt", "not for the log\n")]);
    checkout().run(&remote).exits(0);
    alter(store.path(), "/a.cpp\",\"line\"", "/private.txt\",\"line\"");
    assert!(!checkout().run(&remote).exits(0).prints("a.cpp:1").out.contains("not for the log"));
}
