//! CUDA in the strings of Python files and in the cells of notebooks.

use crate::support::{NONE, Project, each, setting};
use serde_json::json;

const RACY: &str = "__global__ void flip(float *v) {
  __shared__ float tile[128];
  tile[threadIdx.x] = v[threadIdx.x];
  v[threadIdx.x] = tile[127 - threadIdx.x];
}";

fn folder(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    std::fs::remove_file(project.path("compile_commands.json")).unwrap();
    project
}

#[test]
fn the_cases_are_found_on_their_lines() {
    for name in ["gpu-out-of-bounds.launch.py", "gpu-shared-memory-race.cupy.py"] {
        let text =
            std::fs::read_to_string(format!("{}/tests/fixtures/python/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let marked: Vec<_> = (1..)
            .zip(text.lines())
            .filter(|(_, line)| line.ends_with("// expect"))
            .map(|(number, _)| format!("a.py:{number}"))
            .collect();
        assert_eq!(folder(&[("a.py", &text)]).places("a.py"), marked);
    }
}

#[test]
fn every_way_to_build_a_text_is_followed() {
    let [percent, braces, dollar] = ["%(n)d", "{n}", "$n"].map(|field| {
        let text = if field == "{n}" { RACY.replace('{', "{{").replace('}', "}}") } else { RACY.to_owned() };
        text.replace("128", field)
    });
    for (before, text, after) in [
        ("import cupy as cp; cp.RawModule(code='''", &percent, "''' % {'n': 64 * 2})"),
        ("from cupy import RawKernel as K; N = 128; K('''", &braces, "'''.format(n=N), 'flip')"),
        (
            "import string, pycuda.compiler; pycuda.compiler.SourceModule(string.Template('''",
            &dollar,
            "''').substitute(n=128))",
        ),
        (
            "import textwrap; from cuda.bindings import nvrtc; code = '#define n 128\\n'; code += textwrap.dedent('''",
            &percent.replace("%(n)d", "n"),
            "''')\ndef f(): nvrtc.nvrtcCreateProgram(str.encode(code), b'a.cu', 0, [], [])",
        ),
        (
            "from cuda.core.experimental import Program; Program(''.join(['''",
            &RACY.to_owned(),
            "''', '']), code_type='c++')",
        ),
    ] {
        assert_eq!(folder(&[("a.py", &format!("{before}{text}{after}\n"))]).places(""), ["a.py:4"], "{before}");
    }
}

#[test]
fn a_text_that_is_not_known_is_undecided() {
    let project = folder(&[(
        "a.py",
        "import cupy\ndef make(body):\n    return cupy.RawKernel('void k() {' + body + '}', 'made')\n",
    )]);
    let report = project.report(".");
    assert_eq!(
        (each(&report["incomplete"], "function"), each(&report["incomplete"], "line")),
        (vec![json!("made")], vec![json!(3)])
    );
    assert!(
        each(&report["verdicts"], "status").iter().all(|status| status == "undecided")
            && report["verdicts"][0].is_object()
    );
    project.run("audit --format json").exits(0).prints("a.py");
}

#[test]
fn a_launch_with_sizes_that_are_not_known_shows_a_missing_guard() {
    let source = "from pycuda.compiler import SourceModule
twice = SourceModule('__global__ void twice(float *v, int n) { int i = blockIdx.x * 64 + threadIdx.x; GUARD v[i] *= 2; }').get_function('twice')
def run(v, n):
    twice(v, n, block=(64, 1, 1), grid=((n + 63) // 64, 1))\n";
    assert_eq!(folder(&[("a.py", &source.replace("GUARD", ""))]).places("a.py"), ["a.py:2"]);
    assert_eq!(folder(&[("a.py", &source.replace("GUARD", "if (i < n)"))]).places("a.py"), NONE);
}

#[test]
fn load_inline_has_the_headers_of_pytorch() {
    let source = format!(
        "from torch.utils.cpp_extension import load_inline\nload_inline('m', '', ['''{RACY}\nlong count(torch::Tensor t) {{ return t.numel(); }}'''])\n"
    );
    let project = folder(&[("a.py", &source)]);
    let path = format!("{}/bin:{}", setting("GPU_TIDY_TEST_PYTHON"), setting("PATH"));
    let report = crate::support::Run::of(project.command("a.py --format json").env("PATH", path)).exits(0).json();
    assert_eq!(project.places_in(&report), ["a.py:5"]);
}

#[test]
fn cells_are_checked_at_their_lines_of_the_notebook() {
    let cell = |text: String| json!({"cell_type": "code", "source": text.split_inclusive('\n').collect::<Vec<_>>()});
    let cells = [
        format!("%%cuda\n{RACY}"),
        format!("%%writefile b.cu\n{RACY}"),
        "!ls\nimport cupy".to_owned(),
        format!("cupy.RawKernel(\"\"\"{RACY}\"\"\", \"flip\")"),
    ];
    let text = serde_json::to_string_pretty(&json!({"cells": cells.map(cell)})).unwrap();
    let racy: Vec<_> = (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.contains("127"))
        .map(|(number, _)| format!("a.ipynb:{number}"))
        .collect();
    assert_eq!(folder(&[("a.ipynb", &text)]).places("a.ipynb"), racy);
    folder(&[("a.ipynb", &text)]).run("a.ipynb").exits(0).prints("this is line 5, column 20 of cell 2");
    folder(&[("a.ipynb", &text[..text.len() / 2])]).run("a.ipynb").exits(2).says("not a notebook");
}

#[test]
fn fixes_comments_baselines_and_the_gate_work_in_the_file() {
    let source = format!("import cupy\r\ncupy.RawKernel('''{}''', 'flip')\r\n", RACY.replace('\n', "\r\n"));
    let project = folder(&[("a.py", &source)]);
    project.run("--write-baseline accepted.json").exits(0);
    project.write("a.py", format!("# A remark.\r\n{source}"));
    assert_eq!((project.places("--baseline accepted.json"), project.places("")), (vec![], vec!["a.py:6".to_owned()]));
    project.write("a.py", source.replace("threadIdx.x];\r\n}", "threadIdx.x]; // NOLINT\r\n}"));
    assert_eq!(project.places(""), NONE);
    project.write("a.py", &source);
    project.run("a.py --fix --unsafe-fixes").exits(0).says("applied 1 fix");
    assert_eq!(project.read("a.py"), source.replace("  v[threadIdx.x] =", "  __syncthreads();\r\n  v[threadIdx.x] ="));
    project.commit(".");
    project.write("a.py", &source);
    assert_eq!(project.places("--changed-since HEAD"), ["a.py:5"]);
}

#[test]
fn a_line_directive_names_the_generator() {
    let project = folder(&[("made.cu", &format!("#line 40 \"kernel.tpl\"\n{RACY}"))]);
    project.run("made.cu").exits(0).prints("kernel.tpl:43:1: note: the code was generated from here");
}

#[test]
fn wrappers_loops_and_known_branches_are_followed() {
    let wrapper = "import cupy\ndef build(text, name='flip', *, size=128):\n    return cupy.RawKernel(f'#define n {size}\\n' + text, name)\n";
    let sized = RACY.replace("128", "n");
    for rest in [
        format!("build('''{sized}''')"),
        format!("def main(): build(size=128, text='''{sized}''')"),
        format!("text = '''{sized}''' if True else ''\nfor size in [128, 128]: build(text, size=size)"),
    ] {
        let project = folder(&[("a.py", &format!("{wrapper}{rest}\n"))]);
        let report = project.report("a.py");
        assert_eq!(project.places_in(&report), ["a.py:7"], "{rest}");
        assert_eq!(each(&report["jobs"], "status"), ["ok"], "{rest}");
    }
}

#[test]
fn a_module_beside_the_file_gives_text_and_wrappers() {
    let helper = "import cupy\nHEAD = '#define SYNC\\n'\ndef build(text): return cupy.RawModule(code=text)\n";
    let kernel = RACY.replace("  v[threadIdx.x] =", "  SYNC v[threadIdx.x] =");
    let main = format!("from helper import HEAD, build as make\nmake(HEAD + '''{kernel}''')\n");
    let project = folder(&[("helper.py", helper), ("a.py", &main)]);
    assert_eq!(project.places("a.py"), ["a.py:5"]);
    project.write("helper.py", helper.replace("SYNC", "SYNC __syncthreads();"));
    assert_eq!(project.places("a.py"), NONE);
    project.commit(".");
    project.write("helper.py", helper);
    assert_eq!(project.places("--changed-since HEAD"), ["a.py:5"]);
    std::fs::remove_file(project.path("helper.py")).unwrap();
    assert_eq!(each(&project.report("a.py")["incomplete"], "function"), [json!("flip")]);
}

#[test]
fn a_source_that_python_reads_is_checked_with_what_python_adds() {
    let start = "import cupy, os, pathlib\n";
    for read in [
        "text = (pathlib.Path(__file__).parent / 'k.cu').read_text()",
        "with open(os.path.join(os.path.dirname(__file__), 'k.cu')) as file: text = file.read()",
    ] {
        let python = format!("{start}{read}\ncupy.RawKernel('#define n 128\\n' + text, 'flip')\n");
        let project = folder(&[("a.py", &python), ("k.cu", &RACY.replace("128", "n"))]);
        assert_eq!(project.places(""), ["k.cu:4"], "{read}");
        project.write("k.cu", "");
        project.commit(".");
        project.write("k.cu", RACY.replace("128", "n"));
        assert_eq!(project.places("--changed-since HEAD"), ["k.cu:4"], "{read}");
        project.write("a.py", python.replace("+ text", "+ text.replace('tile', 'cells')"));
        assert_eq!(project.places(""), ["k.cu:4"], "{read}");
        std::fs::remove_file(project.path("k.cu")).unwrap();
        assert_eq!(each(&project.report("a.py")["incomplete"], "function"), [json!("flip")]);
    }
}

#[test]
fn values_that_double_stay_small() {
    let doubling = "p = p / p\nd = {'a': d.items(), 'b': d.items()}\n".repeat(60);
    let source =
        format!("import cupy, pathlib\np = pathlib.Path('a')\nd = {{}}\n{doubling}cupy.RawModule(code='''{RACY}''')\n");
    assert_eq!(folder(&[("a.py", &source)]).places("a.py"), ["a.py:127"]);
}

#[test]
fn a_source_that_python_edits_has_its_findings_and_fixes_in_that_source() {
    for (size, edited) in [
        ("SIZE", "open('k.cu').read().replace('SIZE', '128').replace('flip', 'turned', 1)"),
        ("SIZE_7", r"re.sub(r'size_(\d)', r'(1 << \1)', open('k.cu').read(), flags=re.I | re.M)"),
        ("%(n)d", "open('k.cu').read() % {'n': 128}"),
        ("$n", "string.Template(open('k.cu').read()).substitute(n=128)"),
        ("{{ n }}", "jinja2.Template(open('k.cu').read()).render(n=128)"),
        ("${n}", "mako.template.Template(filename='k.cu').render(n=128)"),
        ("128", "''.join([line for line in open('k.cu').readlines() if not line.startswith('#error')])"),
        ("128", r"'\n'.join(line for line in open('k.cu').read().splitlines() if 'error' not in line)"),
    ] {
        let first = if edited.contains("error") { "#error Python drops this line" } else { "// A kernel." };
        let source = format!("{first}\n{}\n", RACY.replace("128", size));
        let python = format!("import cupy, jinja2, mako.template, re, string\ncupy.RawModule(code={edited})\n");
        let project = folder(&[("a.py", &python), ("k.cu", &source)]);
        assert_eq!(project.places(""), ["k.cu:5"], "{edited}");
        if size == "SIZE" {
            project.run("a.py --fix --unsafe-fixes").exits(0).says("applied 1 fix");
            assert_eq!(
                project.read("k.cu"),
                source.replace("  v[threadIdx.x] =", "  __syncthreads();\n  v[threadIdx.x] =")
            );
            assert_eq!(project.places(""), NONE);
            project.commit(".");
            project.write("k.cu", &source);
            assert_eq!(project.places("--changed-since HEAD"), ["k.cu:5"]);
        }
    }
}

#[test]
fn a_file_that_only_calls_a_wrapper_has_a_program() {
    let wrapper = "import cupy\ndef build(text): return cupy.RawModule(code='#define n 128\\n' + text)
def load(name): return build(open(name + '.cu').read())\n";
    for main in [
        "from tools import build\nbuild(open('k.cu').read())\n",
        "import tools as t\nt.build(open('k.cu').read())\n",
        "from . import tools\ndef main(): tools.load('k')\n",
    ] {
        let project = folder(&[("tools.py", wrapper), ("a.py", main), ("k.cu", &RACY.replace("128", "n"))]);
        assert_eq!(project.places("a.py"), ["k.cu:4"], "{main}");
    }
    // In a package, a module beside the file does not hide the library of its name.
    let main = format!("import cupy\ncupy.RawModule(code='''{RACY}''')\n");
    assert_eq!(
        folder(&[("__init__.py", ""), ("cupy.py", "backend = 1\n"), ("a.py", &main)]).places("a.py"),
        ["a.py:5"]
    );
}

#[test]
fn templates_are_rendered_with_their_loops_and_branches() {
    let jinja = "{# Four stores. #}__global__ void k() { __shared__ {{ ty }} s[4];
{% for i in range(n) %}{% set last = n - 1 -%}
  {% if i < last and not loop.last %} s[{{ i }}] = 0; {% elif false %} wrong {% else %}
  s[{{ loop.index0 }}] = 1;
{% endif %}{% endfor %} }";
    let mako = "__global__ void k() { __shared__ ${ty} s[4]; \n% for i in range(n):\n  % if i == n - 1:
  s[${loop.index}] = 1;\n  % else:\n## Not the last.\n  s[${i}] = 0;\n  % endif\n% endfor\n}";
    for (class, template) in [
        ("from jinja2 import Template as T", jinja),
        ("import jinja2; T = jinja2.Environment(trim_blocks=True).from_string", jinja),
        ("from mako.template import Template as T", mako),
    ] {
        let with = |count: &str| {
            let python =
                format!("import cupy; {class}; cupy.RawKernel(T('''{template}''').render(ty='int', n={count}), 'k')\n");
            let project = folder(&[("a.py", &python)]);
            let report = project.report("a.py --checks=-*,gpu-out-of-bounds");
            (project.places_in(&report), each(&report["incomplete"], "function"))
        };
        assert_eq!(with("4"), (vec![], vec![]), "{class}");
        assert_eq!(with("5"), (vec!["a.py:4".to_owned()], vec![]), "{class}");
        assert_eq!(with("input()"), (vec![], vec![json!("k")]), "{class}");
    }
}

#[test]
fn what_a_template_or_a_library_hides_is_listed() {
    let nested = format!("{}x{}", "{% for i in range(200) %}".repeat(9), "{% endfor %}".repeat(9));
    let templates =
        ["{{ n | abs }}", "{% macro m() %}{% endmacro %}", "{% if n %}", "{% endif %}", "{{ t.render(t=t) }}", &nested];
    let kernels =
        templates.map(|text| format!("t = jinja2.Template('{text}'); cupy.RawKernel(t.render(n=1, t=t), 'k')\n"));
    let python =
        format!("import cupy, jinja2\n{}cupy.ElementwiseKernel('T x', 'T y', 'y = x.real()')\n", kernels.concat());
    let report = folder(&[("a.py", &python)]).report("a.py");
    assert_eq!(each(&report["incomplete"], "line"), (2..=8).map(|line| json!(line)).collect::<Vec<_>>());
}

#[test]
fn a_kernel_with_a_texture_reference_is_checked_and_told_that_it_is_gone() {
    for (texture, fetch) in [
        ("texture<float, 2> image;", "tex2D(image, 0, 0)"),
        ("texture<int> image;", "tex1Dfetch(image, 0)"),
        ("texture <uchar4, cudaTextureType3D, cudaReadModeNormalizedFloat> image;", "tex3D(image, 0, 0, 0).w"),
    ] {
        let kernel = RACY.replace("= v[threadIdx.x]", &format!("= {fetch}"));
        let python = format!("from pycuda.compiler import SourceModule\nSourceModule('''{texture}\n{kernel}''')\n");
        let project = folder(&[("a.py", &python)]);
        assert_eq!(project.places("a.py"), ["a.py:2", "a.py:6"], "{texture}");
        project.run("a.py").exits(0).prints("'texture' is gone in CUDA 12");
    }
}

#[test]
fn the_kernels_that_cupy_writes_are_checked_with_likely_types() {
    let races = |call: &str| {
        let project = folder(&[("a.py", &format!("import cupy as cp\ncp.{call}\n"))]);
        let report = project.run("a.py --checks=-*,gpu-global-memory-race --format json").exits(0).json();
        (project.places_in(&report), each(&report["verdicts"], "status"))
    };
    for sound in [
        "ElementwiseKernel('raw T x, I at', 'T y', 'y = x[at] + x[_ind.size() - i - 1]', 'gather')",
        "ElementwiseKernel('float32 x', 'raw float32 y', 'y[2 * i] = twice(x)', preamble='#define twice(x) 2 * x')",
        "ReductionKernel('T x, bool keeps', 'T y', 'keeps ? x : 0', 'a + b', 'y = sqrt(a)', '0')",
    ] {
        assert_eq!(races(sound), (vec![], vec![json!("proved")]), "{sound}");
    }
    assert_eq!(races("ElementwiseKernel('T x', 'raw T total',\n'total[0] += x')").0, ["a.py:3"]);
}

#[test]
fn an_elementwise_kernel_of_pycuda_has_its_loop() {
    let with = |rest: &str| {
        let python = format!(
            "from pycuda.elementwise import ElementwiseKernel\nElementwiseKernel('float *v, float *w',\n{rest})\n"
        );
        let project = folder(&[("a.py", &python)]);
        let report = project.run("a.py --format json").exits(0).json();
        (project.places_in(&report), each(&report["verdicts"], "function").pop())
    };
    assert_eq!(
        with("'w[i] = twice(v[i])', 'scale', preamble='#define twice(x) 2 * x'"),
        (vec![], Some(json!("scale")))
    );
    assert_eq!(with("'v[i] = v[i + 1]'"), (vec!["a.py:3".to_owned()], Some(json!("kernel"))));
    assert_eq!(with("'s[4] = v[i]', loop_prep='float s[4]'").0, ["a.py:3"]);
}

#[test]
fn two_programs_of_one_file_may_give_their_kernels_one_name() {
    let mended = RACY.replace("  v[threadIdx.x] =", "  __syncthreads(); v[threadIdx.x] =");
    let text = format!(
        "import cupy\ncupy.RawKernel('''{RACY}''', 'flip')\nflip = cupy.RawKernel('''{mended}''', 'flip')\nflip((1,), (128,), (cupy.zeros(128, 'float32'),))"
    );
    assert_eq!(folder(&[("a.py", &text)]).places("a.py"), ["a.py:5"]);
}
