//! The analysis computes what the host's compiler computes, on random integer code.

use super::{analyse, status};
use crate::support::Project;
use fastrand::Rng;

const FUNCTIONS: usize = 60;
const TYPES: [&str; 9] =
    ["bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long", "unsigned long"];

fn any_type(random: &mut Rng) -> &'static str {
    TYPES[random.usize(..TYPES.len())]
}

/// An expression of `a`, `b` and `v` that has no undefined behaviour.
fn expression(random: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        let number = (random.i32(..) >> random.u32(1..31)).to_string();
        return ["a", "b", "v", &number][random.usize(..4)].to_owned();
    }
    let [left, right] = [(); 2].map(|()| format!("({})({})", any_type(random), expression(random, depth - 1)));
    let mut one_of = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    match one_of(&["wrap", "wrap", "shift", "divide", "other", "other", "choose"]) {
        "wrap" => {
            format!("({0}){left} {1} ({0}){right}", one_of(&["unsigned", "unsigned long"]), one_of(&["+", "-", "*"]))
        }
        "shift" => format!("(unsigned){left} {} ({right} & 15)", one_of(&["<<", ">>"])),
        "divide" => format!("{left} {} (({right} & 7) + 1)", one_of(&["/", "%", ">>"])),
        "choose" => format!("a < b ? {left} : ~{right}"),
        _ => format!("{left} {} {right}", one_of(&["&", "|", "^", "<", ">=", "==", "&&", "||"])),
    }
}

fn function(random: &mut Rng, number: usize) -> String {
    let [a, b, v] = [(); 3].map(|()| any_type(random));
    let [first, step, test] = [2, 2, 1].map(|depth| expression(random, depth));
    let (x, y, count) = (random.i32(..) >> random.u32(1..31), random.i8(..), random.u32(..4));
    format!(
        "DEVICE unsigned long f{number}() {{ {a} a = {x}; {b} b = {y}; {v} v = 1; v = {first}; \
         for (int k = 0; k < {count}; k++) {{ v ^= {step}; if ({test}) continue; b = v; }} return v; }}\n"
    )
}

#[test]
fn integer_code_means_what_it_does_on_the_host() {
    let mut random = Rng::with_seed(11);
    let functions: Vec<_> = (0..FUNCTIONS).map(|number| function(&mut random, number)).collect();
    let prints: String = (0..FUNCTIONS).map(|number| format!("printf(\"%lu\\n\", f{number}());\n")).collect();
    let host = format!("#include <stdio.h>\n#define DEVICE\n{}int main() {{\n{prints}}}\n", functions.concat());
    let project = Project::new(&[("host.cc", &host)]);
    project.tool("clang++-22 -w -fsanitize=undefined -fsanitize-trap=undefined host.cc -o host");
    let values = project.tool(&project.path("host").display().to_string()).out;

    // The first kernel of each pair is within its array only if the value is the host's, and the second only if it is not.
    let pair = |(number, value): (usize, &str)| {
        [("same", "!="), ("other", "==")].map(|(name, test)| {
            format!(
                "__global__ void {name}{number}() {{ __shared__ int s[1]; s[f{number}() {test} {value}ul] = 0; }}\n\
                     void run_{name}{number}() {{ {name}{number}<<<1, 1>>>(); }}\n"
            )
        })
    };
    let kernels: String = values.lines().enumerate().flat_map(pair).collect();
    let verdicts =
        analyse(&project, &format!("#define DEVICE __device__\n{}{kernels}", functions.concat()), "gpu-out-of-bounds");
    let mut proved = 0;
    for (number, function) in functions.iter().enumerate() {
        let [same, other] =
            ["same", "other"].map(|name| status(&verdicts, &format!("{name}{number}"), "gpu-out-of-bounds"));
        assert!(same != "found" && other == "found", "{same} and {other}, for {function}");
        proved += usize::from(same == "proved");
    }
    assert!(proved * 10 >= FUNCTIONS * 8, "only {proved} of {FUNCTIONS} are proved");
}
