//! The commands on the pages of the `build-*` checks.

use crate::support::Project;
use serde_json::{Value, json};

#[test]
fn the_bad_commands_are_reported_and_the_good_ones_are_not() {
    let names = tidy_checks::all().into_iter().map(|check| check.meta().name().to_owned());
    for name in names.filter(|name| name.starts_with("build-")) {
        let project = Project::new(&[("a.cu", ""), ("b.cu", ""), ("a.hip", "")]);
        let page = project.run(&format!("explain {name}")).exits(0).out;
        for (heading, is_reported) in [("Bad:\n\n```sh\n", true), ("Good:\n\n```sh\n", false)] {
            let (commands, _) = page.split_once(heading).unwrap().1.split_once("```").unwrap();
            let entry =
                |command: &str| json!({"directory": ".", "file": command.rsplit(' ').next(), "command": command});
            project.write("compile_commands.json", commands.lines().map(entry).collect::<Value>().to_string());
            assert_eq!(!project.places(&format!("--checks=-*,{name}")).is_empty(), is_reported, "{commands}");
        }
    }
}
