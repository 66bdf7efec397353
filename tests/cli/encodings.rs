//! Sources and paths in any ordinary form get right columns and fixes, and cannot drive a terminal.

use crate::support::*;

#[test]
fn columns_and_fixes_are_right_in_every_encoding() {
    // The file, the bytes around the finding's line, and its line, byte column and character column.
    type Case = (&'static str, &'static [u8], &'static [u8], [u32; 3]);
    let cases: [Case; 5] = [
        ("a bom.cpp", b"\xef\xbb\xbf", b"\n", [1, 18, 18]),
        ("crlf.cpp", b"// one\r\n\r\n", b"\r\n// two\r\n", [3, 18, 18]),
        ("latin1.cpp", b"/*\xe9*/", b" // \xfc\n", [1, 23, 23]),
        ("tabs.cpp", b"\t\t", b"", [1, 20, 20]),
        ("zoë/größe ü.cpp", "/*é😀*/".as_bytes(), b"\n", [1, 28, 24]),
    ];
    let project = Project::new(&cases.map(|(name, ..)| (name, "")));
    let text = |(_, before, after, _): &Case, code: &str| [before, code.trim_end().as_bytes(), after].concat();
    cases.iter().for_each(|case| project.write(case.0, text(case, OLD)));
    let (plain, annotations) = (project.run("").exits(0).out, project.run("--format github").out);
    for (name, _, _, [line, bytes, characters]) in cases {
        assert!(plain.contains(&format!("{name}:{line}:{bytes}: warning")), "{name}: {plain}");
        assert!(annotations.contains(&format!("file={name},line={line},col={characters},")), "{name}: {annotations}");
    }
    for fixer in
        ["--fix", "git apply fixes.diff", "patch --binary -p1 -i fixes.diff", "clang-apply-replacements-22 out"]
    {
        cases.iter().for_each(|case| project.write(case.0, text(case, OLD)));
        project.run("--diff -o fixes.diff --export-fixes out/").exits(0);
        if fixer == "--fix" {
            project.run(fixer).exits(0)
        } else {
            project.tool(fixer)
        };
        for case in &cases {
            assert_eq!(std::fs::read(project.path(case.0)).unwrap(), text(case, NEW), "{} by {fixer}", case.0);
        }
    }
}

#[test]
fn control_characters_are_never_printed_raw() {
    let noise = "\x1b[2J\x07\u{9b}\u{202e}\x7f";
    let name = format!("a{noise}.cpp");
    let project = Project::new(&[(&name, &format!("/*{noise}*/ {OLD}")), ("b.cpp", &format!("#error x{noise}\n"))]);
    project.database(&[&name, "b.cpp", "gone\n::error::forged.cpp"], "");
    let is_raw = |c: char| c.is_control() && !"\n\t".contains(c) || c == '\u{202e}';
    let formats = ["text", "json", "sarif", "github", "gitlab"].map(|format| format!("--format {format}"));
    for arguments in formats.iter().map(String::as_str).chain(["jobs --explain", "jobs --phases", "export-db"]) {
        let Run { out, err, .. } = project.run(arguments);
        assert!(out.contains("[2J") || out.contains("%5B2J"), "{arguments}: {out:?} {err:?}");
        let all = out + &err;
        assert!(!all.contains(is_raw), "{arguments}: {all:?}");
        // The phases are lines of text as clang prints them, and are no part of a CI report.
        assert!(!all.contains("\n::error::forged") || arguments == "jobs --phases", "{arguments}: {all:?}");
    }
    assert_eq!(project.places_in(&project.report(""))[0], format!("{name}:1"), "JSON must keep the name");
    let on_terminal = Run::of(project.program("script").args(["-qc", &format!("'{BINARY}' --diff -q"), "/dev/null"]));
    assert!(!on_terminal.prints("cudaDeviceSynchronize").out.replace("\r\n", "\n").contains(is_raw));
}
