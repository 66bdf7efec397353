//! `query` and `CustomChecks`, end to end, with clang-query as the oracle.

use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use tooling_core::matcher::Matcher;

const QUERIES: &str = include_str!("../fixtures/query/queries.txt");

/// A copy of the fixtures with their database, and a cache of its own.
struct Project {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Project {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["shapes.h", "host.cpp", "rare.cpp", "device.cu"] {
            fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/query").join(name), root.join(name))
                .unwrap();
        }
        let database = json!([
            {"directory": root, "file": "host.cpp", "command": "g++ -std=c++17 -c host.cpp"},
            {"directory": root, "file": "rare.cpp", "command": "g++ -std=gnu++23 -w -c rare.cpp"},
            {"directory": root, "file": "device.cu", "command": "nvcc -std=c++17 -arch=sm_80 -c device.cu"},
        ]);
        fs::write(root.join("compile_commands.json"), database.to_string()).unwrap();
        Self { root, _folder: folder }
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.root.join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    fn run(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gpu-tidy"));
        command
            .current_dir(&self.root)
            .args(arguments)
            .arg("--cache-dir")
            .arg(self.root.join("cache"))
            .output()
            .unwrap()
    }

    fn succeed(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success(), "{arguments:?}: {printed}{}", String::from_utf8_lossy(&output.stderr));
        printed
    }

    fn findings(&self, arguments: &[&str]) -> Vec<Value> {
        let report: Value = serde_json::from_str(&self.succeed(&[arguments, &["--format", "json"]].concat())).unwrap();
        report["findings"].as_array().unwrap().clone()
    }

    /// The standard error of a run that must be refused.
    fn refusal(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert_eq!(output.status.code(), Some(2), "{arguments:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}

fn place(found: &Value) -> String {
    let name = Path::new(found["file"].as_str().unwrap()).file_name().unwrap().display();
    format!("{name}:{}:{}", found["line"], found["column"])
}

fn queries() -> Vec<&'static str> {
    QUERIES.lines().filter(|line| !line.starts_with('#')).collect()
}

fn words(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_alphanumeric()).collect()
}

/// For each query, where clang-query binds each name, from one process.
fn places_in_clang_query(project: &Project) -> Vec<BTreeSet<String>> {
    project.succeed(&["export-db", "-o", "exported/compile_commands.json"]);
    let mut script = "set traversal IgnoreUnlessSpelledInSource\nset output diag\n".to_owned();
    for query in queries() {
        let (outer, rest) = query.split_once('(').unwrap();
        let comma = if rest.starts_with(')') { "" } else { ", " };
        script += &format!("match {outer}(unless(isExpansionInSystemHeader()){comma}{rest}\n");
    }
    project.write("script", &script);
    let output = Command::new("clang-query-22")
        .current_dir(&project.root)
        .args(["-p", "exported", "-f", "script", "host.cpp", "rare.cpp", "device.cu"])
        .output()
        .expect("this test needs clang-query-22, from Debian's clang-tools-22");
    let (printed, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(
        output.status.success() && !errors.contains("error:"),
        "{errors}{}",
        printed.lines().last().unwrap_or_default()
    );
    let binding = regex::Regex::new(
        r#"(?m)^(?:.*/)?((?:shapes\.h|host\.cpp|rare\.cpp|device\.cu):\d+:\d+): note: "(\w+)" binds here$"#,
    )
    .unwrap();
    let total = regex::Regex::new(r"(?m)^\d+ match(es)?\.$").unwrap();
    let places = |part| binding.captures_iter(part).map(|found| format!("{} {}", &found[1], &found[2])).collect();
    total.split(&printed).take(total.find_iter(&printed).count()).map(places).collect()
}

#[test]
fn queries_use_every_clang_matcher() {
    let queries = queries().join("\n");
    let unused: Vec<_> = Matcher::clang_names().filter(|name| !words(&queries).contains(name)).collect();
    assert!(unused.is_empty(), "no query uses {unused:?}");
    assert!(queries.lines().count() >= 40);
}

#[test]
fn the_reference_is_that_of_the_table() {
    let page = include_str!("../../docs/matchers.md");
    assert!(page.contains(&Matcher::reference()), "docs/matchers.md must hold:\n{}", Matcher::reference());
    let missing: Vec<_> = Matcher::gpu_names().filter(|name| !words(page).contains(name)).collect();
    assert!(missing.is_empty(), "docs/matchers.md lacks {missing:?}");
}

/// The words of clang's header for matchers that clang-query knows as matchers.
fn matchers_of_clang_query() -> BTreeSet<String> {
    let header = fs::read_to_string("/usr/lib/llvm-22/include/clang/ASTMatchers/ASTMatchers.h")
        .expect("this test needs ASTMatchers.h, from Debian's libclang-22-dev");
    let is_name = |word: &&str| word.starts_with(|c: char| c.is_ascii_lowercase()) && !["true", "false"].contains(word);
    let candidates: BTreeSet<_> = words(&header).into_iter().filter(is_name).collect();
    let project = Project::new();
    project.write("script", &candidates.iter().map(|name| format!("match {name}(1, '', 1)\n")).collect::<String>());
    let mut command = Command::new("clang-query-22");
    command
        .current_dir(&project.root)
        .args(["shapes.h", "--", "-xc++"])
        .stdin(fs::File::open(project.root.join("script")).unwrap());
    let printed = String::from_utf8(command.output().expect("this test needs clang-query-22").stdout).unwrap();
    let unknown: BTreeSet<_> =
        printed.lines().filter_map(|line| Some(line.split_once("Matcher not found: ")?.1)).collect();
    candidates.difference(&unknown).map(|name| (*name).to_owned()).collect()
}

#[test]
fn three_in_four_of_clangs_matchers_are_supported_and_the_rest_say_why_not() {
    let for_other_languages = regex::Regex::new(
        "^(objc|omp|block|autorelease)|Selector|Receiver|Clause|^is(Class|Instance)(Message|Method)$|^is[A-Za-z]+Kind$|Standalone|StructuredBlock",
    )
    .unwrap();
    let all: Vec<_> =
        matchers_of_clang_query().into_iter().filter(|name| !for_other_languages.is_match(name)).collect();
    let (supported, others): (Vec<_>, Vec<_>) =
        all.iter().partition(|name| Matcher::clang_names().any(|own| own == *name));
    println!("{} of {}", supported.len(), all.len());
    assert!(all.len() > 400 && supported.len() * 4 >= all.len() * 3, "{} of {}", supported.len(), all.len());
    let names_a_working_one = |name: &&String| {
        let refusal = Matcher::parse(&format!("{name}()")).err().map(|error| error.to_string()).unwrap_or_default();
        let nearest = refusal.split_once("the nearest that works is '").and_then(|(_, rest)| rest.split('\'').next());
        Matcher::clang_names().chain(Matcher::gpu_names()).any(|own| Some(own) == nearest)
    };
    let unexplained: Vec<_> = others.into_iter().filter(|name| !names_a_working_one(name)).collect();
    assert!(unexplained.is_empty(), "{unexplained:?}");
}

#[test]
fn queries_match_where_clang_query_does() {
    let project = Project::new();
    let expected = places_in_clang_query(&project);
    assert_eq!(expected.len(), queries().len());
    let bind = regex::Regex::new(r#"\.bind\("(\w+)"\)"#).unwrap();
    let check = |(index, query): (usize, &str)| {
        let names = bind.captures_iter(query).map(|found| found[1].to_owned()).chain(["root".to_owned()]);
        let diagnostics: Vec<_> = names.map(|name| json!({"BindName": name, "Message": name})).collect();
        json!({"Name": index.to_string(), "Query": format!("match {query}"), "Diagnostic": diagnostics})
    };
    let checks: Vec<_> = queries().into_iter().enumerate().map(check).collect();
    project.write(".gpu-tidy", &json!({"Checks": "-*,custom-*", "CustomChecks": checks}).to_string());
    let findings = project.findings(&["check"]);
    let mut faults = Vec::new();
    for (index, (query, expected)) in queries().into_iter().zip(expected).enumerate() {
        let own = findings.iter().filter(|finding| finding["check"] == format!("custom-{index}"));
        let found: BTreeSet<_> =
            own.map(|finding| format!("{} {}", place(finding), finding["message"].as_str().unwrap())).collect();
        if found != expected || found.is_empty() {
            faults.push(format!("{query}\n  missing {:?}\n  extra {:?}", &expected - &found, &found - &expected));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn gpu_matchers_find_their_lines() {
    let cases: &[(&str, &[u64])] = &[
        ("functionDecl(isKernel())", &[9, 19]),
        ("functionDecl(isDeviceFunction())", &[6, 7]),
        ("functionDecl(isHostFunction())", &[7, 24, 26, 36]),
        ("callExpr(callee(functionDecl(hasName('halve'))), inDeviceCode())", &[14]),
        ("callExpr(callee(functionDecl(hasName('halve'))), inHostCode())", &[27]),
        ("varDecl(anyOf(inMemorySpace('shared'), inMemorySpace('constant')))", &[3, 10]),
        ("ifStmt(hasCondition(dependsOnThread()))", &[14]),
        ("ifStmt(hasCondition(dependsOnBlock()))", &[14, 15]),
        ("arraySubscriptExpr(hasIndex(threadIndex()))", &[12]),
        ("parmVarDecl(hasType(isStream()))", &[26]),
        ("kernelLaunch()", &[24, 28, 29, 30, 33]),
        ("kernelLaunch(unless(hasStream()))", &[24, 28, 30]),
        ("kernelLaunch(launches(hasName('blur')), hasStream(declRefExpr()))", &[29, 33]),
        ("kernelLaunch(hasGrid(integerLiteral()), hasBlock(integerLiteral(equals(64))), hasSharedBytes())", &[29]),
        ("functionDecl(hasAttributeMatching('launch_bounds__.128'), sharedBytesAtLeast(512))", &[9]),
        ("arraySubscriptExpr(hasIndex(isAtMost(7)))", &[6]),
        ("arraySubscriptExpr(hasIndex(threadIndex(isAtLeast(0), isAtMost(1023))))", &[12]),
        ("callExpr(hasArgument(4, hasValue(0)))", &[33]),
        ("callExpr(leadsToLaunchOf(hasName('fill')), blockThreadsAtLeast(32), blockThreadsAtMost(32))", &[31]),
        ("callExpr(sharedBytesAtLeast(768))", &[29]),
        ("callExpr(hasRole('synchronize'), unless(waitsForDevice()), isDiscarded())", &[34]),
        ("callExpr(isFromLibrary('CUDA runtime'), returnsStatus())", &[33, 34]),
        ("includeDirective(hasHeader('cuda_runtime.h'), matchesHeader('h$'))", &[1]),
        ("parmVarDecl(hasWrittenType(writtenType(names('cudaStream_t'))))", &[26]),
        ("fieldDecl(hasType(isRestrictQualified()))", &[36]),
        ("asmStmt(matchesAssembly('^nop$'))", &[36]),
    ];
    assert!(Matcher::gpu_names().all(|name| cases.iter().any(|(query, _)| words(query).contains(name))));
    let project = Project::new();
    let check = |(index, (query, _)): (usize, &(&str, _))| json!({"Name": index.to_string(), "Query": query, "Diagnostic": [{"BindName": "root", "Message": query}]});
    let checks: Vec<_> = cases.iter().enumerate().map(check).collect();
    project.write(".gpu-tidy", &json!({"Checks": "-*,custom-*", "CustomChecks": checks}).to_string());
    let findings = project.findings(&["check", "device.cu"]);
    for (query, expected) in cases {
        let own = findings.iter().filter(|finding| finding["message"] == *query);
        assert_eq!(own.map(|finding| finding["line"].as_u64().unwrap()).collect::<Vec<_>>(), *expected, "{query}");
    }
}

#[test]
fn a_query_lists_matches_with_their_bound_nodes() {
    let query = r#"callExpr(callee(functionDecl(hasName("paint"))), hasArgument(1, expr().bind("coats")))"#;
    let findings = Project::new().findings(&["query", query, "host.cpp"]);
    let [finding] = &findings[..] else { panic!("{findings:?}") };
    assert_eq!((place(finding).as_str(), &finding["check"]), ("host.cpp:82:3", &json!("query")));
    assert_eq!(finding["message"], "callExpr 'paint(plain + sized, 3)'");
    assert_eq!(finding["notes"][0]["message"], "'coats' binds integerLiteral '3'");
}

#[test]
fn nested_matches_that_start_together_are_all_listed() {
    let project = Project::new();
    project.write("host.cpp", "int f(int a) { int b, c; return a + 1 + 2; }");
    assert_eq!(project.findings(&["query", "binaryOperator()", "host.cpp"]).len(), 2);
    assert_eq!(project.findings(&["query", "varDecl()", "host.cpp"]).len(), 3);
}

#[test]
fn a_rewrite_keeps_parentheses_and_leaves_macros_alone() {
    let project = Project::new();
    let before = "#define AREA(r) (r * r)\nint f(int a, int b) {\n  return (a + 1) * b + AREA(a);\n}\n";
    project.write("host.cpp", before);
    let query = r#"binaryOperator(hasOperatorName("*"), hasLHS(expr(hasType(type().bind("T"))).bind("l")), hasRHS(expr().bind("r")))"#;
    let run =
        |mode| project.succeed(&["query", query, "host.cpp", "--rewrite", "${T}(${r} * ${l}) /* $$ ${root} */", mode]);
    assert!(run("--diff").contains("\n+  return int(b * (a + 1))"));
    assert_eq!(project.read("host.cpp"), before);
    assert!(run("--fix").contains("not rewritten: it is part of a macro"));
    assert_eq!(project.read("host.cpp"), before.replace("(a + 1) * b", "int(b * (a + 1)) /* $ (a + 1) * b */"));
}

#[test]
fn a_declaration_that_starts_with_a_macro_is_rewritten_whole() {
    let project = Project::new();
    project.write("device.cu", "__device__ int one() { return 1; }\n");
    project.succeed(&["query", r#"functionDecl(hasName("one"))"#, "device.cu", "--rewrite", "inline ${root}", "--fix"]);
    assert_eq!(project.read("device.cu"), "inline __device__ int one() { return 1; }\n");
}

#[test]
fn a_dump_shows_the_tree_in_matcher_names() {
    let project = Project::new();
    project.write("host.cpp", "template <class T> T same(T);\nlong f(int a) { return (a) + 1; }\n");
    let lines = |finding: &Value| -> Vec<String> {
        finding["notes"].as_array().unwrap().iter().map(|note| note["message"].as_str().unwrap().to_owned()).collect()
    };
    let matched = project.findings(&["query", "--dump-ast", "returnStmt()", "host.cpp"]);
    let tree = [
        "returnStmt 'return (a) + 1' <2:17>",
        "| binaryOperator '(a) + 1' : int <2:24>",
        "| | declRefExpr 'a' : int <2:25>",
        "| | integerLiteral '1' : int <2:30>",
    ];
    assert_eq!(lines(&matched[0]), tree);
    let all = project.findings(&["query", "--dump-ast", "host.cpp"]);
    let tops: Vec<_> = all.iter().map(|finding| &finding["message"]).collect();
    assert_eq!(tops, ["functionTemplateDecl 'same'", "functionDecl 'f'"]);
}

#[test]
fn custom_checks_behave_like_any_other() {
    let project = Project::new();
    let settings =
        include_str!("../../docs/extending.md").split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    project.write("rule.yaml", settings);
    project.write(".gpu-tidy", "Rules: [rule.yaml]\n");
    let source = "__global__ void k(float *p) {\n  *p = expf(*p);\n  *p = expf(2); // NOLINT(custom-fast-exp)\n}\nfloat host(float x) { return expf(x); }\n";
    project.write("device.cu", source);
    let only = "--checks=-*,custom-fast-exp";
    let findings = project.findings(&["check", "device.cu", only]);
    let [finding] = &findings[..] else { panic!("{findings:?}") };
    assert_eq!((place(finding).as_str(), &finding["check"]), ("device.cu:2:8", &json!("custom-fast-exp")));
    assert_eq!(place(&finding["notes"][0]), "device.cu:2:13");
    assert_eq!(project.run(&["check", "device.cu", only, "--warnings-as-errors=custom-*"]).status.code(), Some(1));
    assert!(project.succeed(&["check", "--list-checks"]).contains("custom-fast-exp"));
    project.succeed(&["check", "device.cu", only, "--fix"]);
    assert_eq!(project.read("device.cu"), source.replace("expf(*p)", "__expf(*p)"));
}

#[test]
fn faulty_queries_and_custom_checks_are_refused() {
    let project = Project::new();
    let caret = project.refusal(&["query", "callExpr(calee(decl()))"]);
    let expected = "did you mean 'callee'? (line 1, column 10)\n  callExpr(calee(decl()))\n           ^~~~~\n";
    assert!(caret.ends_with(expected), "{caret}");
    for (template, cause) in [
        ("${nme}", "no node to 'nme'; did you mean 'name'?"),
        ("$name", "expected ${name}"),
        ("${name", "expected ${name}"),
    ] {
        assert!(
            project.refusal(&["query", "expr().bind('name')", "--rewrite", template]).contains(cause),
            "{template}"
        );
    }
    for (entry, cause) in [
        ("{Name: a, Query: 'match expr(', Diagnostic: []}", "in the custom check 'a': expected a matcher"),
        ("{Name: a, Query: 'match expr()', Diagnostic: []}", "needs a Diagnostic"),
        ("{Name: a, Query: 'match expr()', Diagnostic: [{BindName: e, Message: m}]}", "binds no node to 'e'"),
        ("{Name: 'a,b', Query: 'match expr()'}", "its Name must"),
        ("{Name: a, Query: 'match expr()', Rewrit: x}", "Rewrit"),
    ] {
        project.write(".gpu-tidy", &format!("CustomChecks: [{entry}]"));
        let message = project.refusal(&["check"]);
        assert!(message.contains(cause), "{entry}: {message}");
    }
}

#[test]
fn a_wrong_matcher_gets_its_cause_and_place() {
    let nested = |depth: usize| format!("{}expr(){}", "expr(".repeat(depth - 1), ")".repeat(depth - 1));
    assert!(Matcher::parse(&nested(Matcher::MAX_NESTING)).is_ok());
    let doubling = format!("let a expr()\n{}match a", "let a anyOf(a, a)\n".repeat(30));
    for (text, cause) in [
        ("", "expected a matcher, but the text ends (line 1, column 1)"),
        ("expr(", "expected a matcher, but the text ends (line 1, column 6)"),
        ("expr() expr()", "expected 'match', 'let' or the end of the text, but found 'e' (line 1, column 8)"),
        ("expr(\n  expr() expr())", "expected ',' or ')', but found 'e' (line 2, column 10)"),
        ("callExpr", "expected '(' after 'callExpr'"),
        ("expr().bnd('a')", "expected 'bind'"),
        ("decl(hasName(\"a))", "never closed (line 1, column 14)"),
        ("decl(hasName(1))", "expected a string"),
        ("decl(hasName())", "'hasName' takes one string"),
        ("decl(matchesName('('))", "not a valid regular expression: unclosed group"),
        ("decl(hasAttr('attr::CudaGlobal'))", "did you mean 'attr::CUDAGlobal'?"),
        ("binaryOperator(hasOperatorName('=>'))", "not among the supported values"),
        ("callExpr(hasName('f'))", "'hasName' never matches what 'callExpr' applies it to"),
        ("ifStmt(unless(hasArgument(0, expr())))", "'hasArgument' never matches what 'ifStmt' applies it to"),
        ("callExpr(hasArgument(0, ifStmt()))", "'ifStmt' never matches what 'hasArgument' applies it to"),
        ("stmt(ifStmt(), forStmt())", "no node matches both"),
        ("pointerType()", "matches types"),
        ("implicitCastExpr()", "always skipped"),
        ("objcMessageExpr()", "not a supported matcher"),
        ("expr(equalsBoundNode('a')).bind('a')", "nothing is bound to 'a' yet"),
        ("integerLiteral(equals(-1))", "no literal is negative"),
        ("callExpr(argumentCountIs(99999999999999999999))", "at most 64 bits"),
        ("set traversal AsIs", "only 'let' and 'match'"),
        (&nested(Matcher::MAX_NESTING + 1), "limit of 64 levels"),
        (&nested(100_000), "limit of 64 levels"),
        (&doubling, "limit of 10000 matchers"),
    ] {
        let message = Matcher::parse(text).err().expect(cause).to_string();
        assert!(message.contains(cause) && message.lines().nth(2).unwrap().contains('^'), "{cause}: {message}");
    }
}

#[test]
fn only_the_kinds_that_can_match_are_visited() {
    use tooling_core::ast::Kind;
    let kinds = |text| Matcher::parse(text).unwrap().kinds();
    assert_eq!(kinds("expr(cudaKernelCallExpr())"), [Kind::Call]);
    assert_eq!(kinds("let loop anyOf(forStmt(), doStmt())\nmatch stmt(loop)"), [Kind::Do, Kind::For]);
    assert_eq!(kinds("allOf(includeDirective(), isExpansionInMainFile())"), [Kind::Include]);
    assert!(!kinds("isExpansionInMainFile()").iter().any(|kind| matches!(kind, Kind::Include | Kind::TypeRef)));
    assert_eq!(kinds("cxxConstructorDecl()"), [Kind::Constructor, Kind::FunctionTemplate]);
}

#[test]
fn mangled_queries_never_panic() {
    let mut random = fastrand::Rng::with_seed(7);
    let (queries, names): (_, Vec<_>) = (queries(), Matcher::clang_names().chain(Matcher::gpu_names()).collect());
    let junk = [
        "(",
        ")",
        ",",
        ".",
        "\"",
        "'",
        "\\",
        "#",
        "\n",
        "\r\n",
        "é",
        "\u{2003}",
        "0x",
        "1e",
        "-",
        "let a ",
        "match ",
        ".bind('a')",
        "\0",
    ];
    let mut refused = 0;
    for _ in 0..2_000 {
        let mut text: Vec<char> = random.choice(&queries).unwrap().chars().collect();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..=text.len());
            let end = text.len().min(start + [0, 0, 1, 8, 200][random.usize(..5)]);
            let inserted = if random.bool() { random.choice(junk) } else { random.choice(&names).copied() };
            text.splice(start..end, inserted.unwrap().chars());
        }
        if let Err(error) = Matcher::parse(&String::from_iter(text)) {
            assert!(error.to_string().contains('^'));
            refused += 1;
        }
    }
    assert!((1_000..2_000).contains(&refused), "{refused}");
}

#[test]
fn written_types_are_where_clang_query_has_their_locations() {
    let project = Project::new();
    let code = "struct A {}; enum E { e }; typedef int T; template <class X> struct B {};
struct C : A { A field; operator A(); E kind(const A &, T *); };
A make(B<A> b) { A all[2]; (void)sizeof(A); return (A)*new A(A()); }
template <class X> B<X> wrap(E (*call)(A)) { return static_cast<B<X>>(B<X>{}); }
";
    project.write("host.cpp", code);
    let bound = regex::Regex::new(r#"(host\.cpp:\d+:\d+): note: "root" binds"#).unwrap();
    for name in ["A", "E", "T", "B"] {
        let oracle = format!("match typeLoc(loc(qualType(hasDeclaration(namedDecl(hasName(\"{name}\"))))))");
        let output = Command::new("clang-query-22")
            .current_dir(&project.root)
            .args(["-c", "set traversal IgnoreUnlessSpelledInSource", "-c", &oracle, "host.cpp", "--"])
            .output()
            .expect("this test needs clang-query-22, from Debian's clang-tools-22");
        let printed = String::from_utf8_lossy(&output.stdout);
        let expected: BTreeSet<_> = bound.captures_iter(&printed).map(|found| found[1].to_owned()).collect();
        let found = project.findings(&["query", &format!("writtenType(names('{name}'))"), "host.cpp"]);
        assert!(!expected.is_empty());
        assert_eq!(found.iter().map(place).collect::<BTreeSet<_>>(), expected, "{name}");
    }
}
