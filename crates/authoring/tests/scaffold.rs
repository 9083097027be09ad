//! `fairlap new`, on functions as people write them.

use std::fs;
use std::path::PathBuf;

use fairlap_authoring::{candidate_in_folder, check_files_beside, scaffold};
use fairlap_task::formats::own::load_folder;
use fairlap_task::{Domain, Draw, Kernel, Result, Task, Values, set_sizes};
use indexmap::IndexMap;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

const WITH_HARNESS: &str = r#"#include <stdio.h>
#define WIDTH 3
typedef float real;
static void fill(real *a, int n) { for (int i = 0; i < n; i++) a[i] = '}'; }
static inline real dot(const real *p, const real *q, int n) {
    real sum = 0; /* ) */
    for (int k = 0; k < n; ++k) sum += p[k] * q[k];
    return sum;
}
static void project(size_t m, const real *in, const real *axis, real *out) {
    for (size_t i = 0; i < m; i++) out[i] = dot(in + i * WIDTH, axis, WIDTH);
}
int main(void) { real a[3], b[1]; fill(a, 3); project(1, a, a, b); printf("{"); }
"#;
const SPARSE: &str = "void spmv(int rows, int cols, const int *ptr, const int *col,
          const double *val, const double *x, double *y) {
    for (int i = 0; i < rows; i++)
        for (int j = ptr[i]; j < ptr[i + 1]; j++) y[i] += val[j] * x[col[j]];
}";
const FORTRAN: &str = "module grids
  integer, parameter :: dp = kind(1.0d0)
contains
  SUBROUTINE Relax(n, m, u, w, f)
    integer :: n, m
    real(dp), intent(inout) :: u(0:n, m)
    real(dp), intent(in) :: w, f(*)
    do j = 1, m
      u(1, j) = w * f(j)
    end do
  end subroutine
end module";
const WINDOW: &str = "def f(x, window):
    n = len(x)
    out = np.zeros(n - window + 1)
    for i in range(n - window + 1):
        for j in range(window):
            out[i] += x[i + j]
    return out
";
const TEXT: &str =
    "int f(const char *s, int n) { int c = 0; for (int i = 0; s[i]; i++) c += s[i]; return c; }";
const RUST: &str = "#[no_mangle]
pub unsafe extern \"C\" fn rows(a: *const f32, y: *mut f32, m: usize, n: usize) {
    let a = std::slice::from_raw_parts(a, m * n);
    for i in 0..m { *y.add(i) = a.chunks(n).nth(i).unwrap().iter().sum(); }
}";

/// A file's ending, its text, and the arguments that it should get.
#[rustfmt::skip]
const SOURCES: [(&str, &str, &str); 42] = [
    ("c", "API(void) f(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i]; }", "x:f32[n] y:f32[n]! n:i32"),
    ("c", "typedef unsigned char BYTE;\nDEPRECATED(\"old\") EXPORT int CALL f(IN const BYTE in[], size_t len) { return g(in); }",
        "in_:u8[len] len:u64 result:i32[1]!"),
    ("c", "#ifdef _WIN32\ntypedef short word;\n#else\ntypedef long word;\n#endif\nword f(a, n) const word *a; int n; { while (n--) g(*a++); }",
        "a:i64[n] n:i32 result:i64[1]!"),
    ("c", "int f(const char *s) { return strlen(s); }", "s_length:u64 s:i8[s_length + 1] result:i32[1]!"),
    ("c", "size_t f(const uint8_t *src, size_t len, char *out, size_t *out_len) {}",
        "src:u8[len] len:u64 out:i8[6 * len + 64]! out_len:u64[1]! result:u64[1]!"),
    ("c", "struct point { float x, y; };\nvoid f(struct point *all, int n) { for (int i = 0; i < n; i++) all[i].x = 0; }", "all:f32[n,2]! n:i32"),
    ("c", "typedef struct { int rows, cols; double *cells; } grid;\ndouble f(const grid *g) { double s = 0;
        for (int i = 0; i < g->rows; i++) for (int j = 0; j < g->cols; j++) s += g->cells[i * g->cols + j]; return s; }",
        "g_rows:i32 g_cols:i32 g_cells:f64[g_rows,g_cols]! result:f64[1]!"),
    ("cpp", "double f(const std::vector<double> &a, std::span<const double> b) { double s = 0;
        for (size_t i = 0; i < a.size(); i++) s += a[i] * b[i]; return s; }",
        "a_len:u64 a:f64[a_len] b_len:u64 b:f64[a_len] result:f64[1]!"),
    ("cpp", "template <typename T> T f(const std::vector<std::vector<T>> &m) { return m.size() * m[0].size(); }",
        "m_len:u64 m_cols:u64 m:i32[m_len,m_cols] result:i32[1]!"),
    ("rs", "fn f(a: &[u8], b: &str) -> usize { a.len() + b.len() }", "a_len:u64 a:u8[a_len] b_len:u64 b:u8[b_len] result:u64[1]!"),
    ("rs", "fn f(a: &[f32], b: &mut [f32]) { assert_eq!(a.len(), b.len()); }", "a_len:u64 a:f32[a_len] b:f32[a_len]!"),
    ("py", "def f(A, B):\n    return A @ B\n", "A:f64[n,m] B:f64[m,p] result:f64[n,p]! n:i64 m:i64 p:i64"),
    ("py", "def f(X):\n    n, d = X.shape\n    D = np.zeros((n, n))\n    return D\n", "X:f64[n,d] D:f64[n,n]! n:i64 d:i64"),
    ("py", "def f(X):\n    y = np.zeros(X.shape[1])\n    return y\n", "X:f64[m,n] y:f64[n]! n:i64 m:i64"),
    ("py", "def f(A, B):\n    n, k = A.shape\n    q, m = B.shape\n    C = np.zeros((n, m))\n    C += A @ B\n    return C\n",
        "A:f64[n,k] B:f64[k,m] C:f64[n,m]! n:i64 k:i64 m:i64"),
    ("py", WINDOW, "x:f64[n] window:i64 out:f64[n - window + 1]! n:i64"),
    ("c", "void f(const float *a, float *b, int w, int h) { for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) {
        int yy = y + 1, xx = x + 1; if (yy >= 0 && yy < h && xx < w) { b[y * w + x] = a[yy * w + xx]; } } }",
        "a:f32[h,w] b:f32[h,w]! w:i32 h:i32"),
    ("c", "void f(const float *a, float *b, int n, int radius) { for (int i = 0; i < n; i++)
        for (int k = -radius; k <= radius; k++) if (i + k >= 0 && i + k < n) b[i] += a[i + k]; }",
        "a:f32[n] b:f32[n]! n:i32 radius:i32"),
    ("c", "void f(float *a, float *b, float *c, int n) { for (int i = 0; i < n; i++) { int j = i + 2, k = i + 3;
        if (j >= n) j = n - 1; if (j < 0) j = 0; a[j] = c[k < n ? k : n - 1]; if (k >= n) continue; b[k] = 1; } }",
        "a:f32[n]! b:f32[n]! c:f32[n]! n:i32"),
    ("c", "void f(float *a, float *b, int n) { for (int i = 0; i < n; i++) { if (i + 1 < n) a[i + 1] = 0; b[i + 1] = 0; } }",
        "a:f32[n]! b:f32[n + 1]! n:i32"),
    ("c", TEXT, "s:i8[n + 1] n:i32 result:i32[1]!"),
    ("cpp", "enum { K = 4 }; void best(const float *x, float *y, int n, int rows) {
        for (int r = 0; r < rows; r++) { const float *row = x + r * n; pick(row, y + r * K); } }",
        "x:f32[rows,n] y:f32[rows,4]! n:i32 rows:i32"),
    ("c", WITH_HARNESS, "m:u64 in_:f32[m,3] axis:f32[3] out:f32[m]!"),
    ("c", SPARSE, "rows:i32 cols:i32 ptr:i32[rows + 1] col:i32[rows,8] val:f64[rows,8] x:f64[cols] y:f64[rows]!"),
    ("c", "void mm(const double *a, const double *b, double *c, int m, int n, int k) {
        for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) for (int p = 0; p < k; p++)
            c[(size_t)i * n + j] += a[i*k+p] * b[p*n+j]; }",
        "a:f64[m,k] b:f64[k,n] c:f64[m,n]! m:i32 n:i32 k:i32"),
    ("c", "void blur(int h, int w, int steps, const float *a, float *b) { int t, y, x;
        for (t = 0; t < steps; t++) for (y = 1; y < h - 1; y++) for (x = 1; x <= w - 2; x++) {
            int at = y * w + x; const float *up = &a[(y - 1) * w]; b[at] = up[x] + a[at + w] + a[at + 1]; } }",
        "h:i32 w:i32 steps:i32 a:f32[h,w] b:f32[h,w]!"),
    ("c", "double trace(int n, int m, const double a[n][m], double (*b)[3]) {
        double s = 0; for (int i = n - 1; i >= 0; i--) s += a[i][0] * b[i][2]; return s; }",
        "n:i32 m:i32 a:f64[n,m] b:f64[n,3]! result:f64[1]!"),
    ("c", "void count(const unsigned char *s, long n, unsigned *bins, double *mean) {
        for (long i = 0; i < n; i++) { bins[s[i]]++; *mean += s[i]; } }",
        "s:u8[n] n:i64 bins:u32[256]! mean:f64[1]!"),
    ("c", "void fir(const float *x, const float *h, float *y, int n, int taps) {
        for (int i = 0; i < n; i++) for (int j = 0; j < taps; j++) y[i] += x[i + j] * h[j]; }",
        "x:f32[n + taps] h:f32[taps] y:f32[n]! n:i32 taps:i32"),
    ("c", "void copy(int *to, const int *from, size_t n) { while (n--) *to++ = *from++; }",
        "to:i32[n]! from_:i32[n] n:u64"),
    ("c", "int keep(const int *x, int *y, int n, int least) { int k = 0;
        for (int i = 0; i < n; i++) if (x[i] > least) y[k++] = x[i]; return k; }",
        "x:i32[n] y:i32[n]! n:i32 least:i32 result:i32[1]!"),
    ("c", "void sort(int *a, int n) { for (int i = 1; i < n; i++) { int key = a[i], j = i - 1;
        while (j >= 0 && a[j] > key) { a[j + 1] = a[j]; j--; } a[j + 1] = key; } }",
        "a:i32[n]! n:i32"),
    ("c", "void flip(const float *a, float *b, int n) {
        for (int s = 0; s < n; s += 32) for (int i = s; i < s + 32 && i < n; i++)
            for (int j = 0; j < n; j++) b[j * n + i] = a[i * n + j]; }",
        "a:f32[n,n] b:f32[n,n]! n:i32"),
    ("c", "long primes(int n) { long c = 0; for (int i = 2; i <= n; i++) c += is_prime(i); return c; }",
        "n:i32 result:i64[1]!"),
    ("c", "#define N 64\nvoid square(double a[N][N]) {}", "a:f64[64,64]!"),
    ("cpp", "namespace sim { void spin(std::complex<double> *z, std::size_t n, double &norm) {
        std::sort(z, z + n, less); } }", "z:c128[n]! n:u64 norm:f64[1]!"),
    ("f90", FORTRAN, "n:i32[1] m:i32[1] u:f64[m,n + 1]! w:f64[1] f:f64[m]"),
    ("rs", RUST, "a:f32[m,n] y:f32[m]! m:u64 n:u64"),
    ("py", "def step(pos, order, dt):\n    for i in range(len(pos)):\n        pos[order[i], 2] += dt\n",
        "pos:f64[n,3]! order:i64[n] dt:f64 n:i64"),
    ("py", "def apply(A, x, alpha):\n    return alpha * (A @ x)\n", "A:f64[n,m] x:f64[m] alpha:f64 result:f64[n]! n:i64 m:i64"),
    ("py", "def total(x):\n    s = 0.0\n    for v in x:\n        s += v\n    return s\n", "x:f64[n] s:f64[1]! n:i64"),
    ("py", "def rows(a, m, k):\n    y = np.zeros(m)\n    for i in range(m):\n        for j in range(k):\n            y[i] += a[i][j]\n    return y\n",
        "a:f64[m,k] m:i64 k:i64 y:f64[m]!"),
];

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn load(&self, name: &str) -> Result<Task> {
        load_folder(&self.path(name), name)
    }
}

/// Such as `x:f64[n] y:f64[n]! n:i64`, where `!` marks an output.
fn outline(kernel: &Kernel) -> String {
    let args = kernel.args.iter().map(|arg| {
        let extents =
            arg.shape.as_ref().map(|it| it.iter().map(ToString::to_string).collect::<Vec<_>>());
        let shape = extents.map(|it| format!("[{}]", it.join(","))).unwrap_or_default();
        format!("{}:{}{shape}{}", arg.name, arg.dtype, if arg.is_output() { "!" } else { "" })
    });
    args.collect::<Vec<_>>().join(" ")
}

/// `text` with the character at `at` and `length` after it replaced.
fn spliced(text: &str, at: usize, length: usize, patch: &str) -> String {
    let at = at % text.len();
    text.chars().take(at).chain(patch.chars()).chain(text.chars().skip(at + length)).collect()
}

fn around(home: &Home, ending: &str, source: &str) -> Kernel {
    let file = home.write(&format!("slow.{ending}"), source);
    scaffold(&home.path("task"), Some(&file), None).unwrap();
    let task = home.load("task").unwrap_or_else(|error| panic!("{error}\n{source}"));
    task.function().unwrap().clone()
}

#[test]
fn shapes_follow_from_indexes_and_loop_bounds() {
    let found = SOURCES.map(|(ending, source, _)| outline(&around(&Home::new(), ending, source)));
    let pairs = found.iter().zip(SOURCES.map(|it| it.2));
    let wrong: Vec<_> = pairs.filter(|(found, expected)| found != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_function_keeps_its_name() {
    assert_eq!(around(&Home::new(), "c", WITH_HARNESS).symbol, "project");
    assert_eq!(around(&Home::new(), "f90", FORTRAN).symbol, "__grids_MOD_relax");
}

#[test]
fn index_arrays_stay_in_range_and_offsets_ascend() {
    let kernel = around(&Home::new(), "c", SPARSE);
    let values = &kernel.args[3].values;
    assert!(matches!(values, Values::Range(_, high) if high.to_string() == "cols - 1"));
    assert!(kernel.initializer.unwrap().program.text.contains("offsets(rows + 1, 8 * rows)"));
}

#[test]
fn a_window_is_fixed_and_fits_in_its_array() {
    let sizes = around(&Home::new(), "py", WINDOW).sizes;
    assert!(matches!(sizes.presets["full"]["window"], Draw::Fixed(_)));
    assert!(matches!(sizes.domain, Domain::Declared(least) if least["n"] == 5));
}

#[test]
fn a_string_is_text_that_ends_in_nul() {
    let hook = around(&Home::new(), "c", TEXT).initializer.unwrap().program.text;
    assert!(hook.contains("made[\"s\"] = texts.long(n, n + 1)"), "{hook:?}");
}

#[test]
fn headers_beside_the_file_come_along() {
    let home = Home::new();
    home.write("types.h", "typedef float real;\n");
    let kernel = around(&home, "c", "#include \"types.h\"\nvoid f(real *x) { *x = 1; }");
    assert_eq!((outline(&kernel).as_str(), kernel.headers.len()), ("x:f32[1]!", 1));
}

#[test]
fn a_library_comes_along_as_far_as_the_function_needs_it() {
    let home = Home::new();
    home.write("lib/include/lib/sum.h", "int sum(int);\nint other(int);\n");
    home.write("lib/src/sum.c", "#include <lib/sum.h>\nint sum(int a) { return a; }");
    home.write("lib/src/other.c", "#include <lib/sum.h>\nint other(int a) { return a; }");
    home.write("lib/src/sum_tool.c", "int sum(int a) { return 0; }\nint main() {}");
    let file = home.write("lib/src/f.c", "#include \"lib/sum.h\"\nint f(int a) { return sum(a); }");
    scaffold(&home.path("task"), Some(&file), None).unwrap();
    let library = home.load("task").unwrap().function().unwrap().library.clone().unwrap();
    assert_eq!(
        (library.sources, library.include),
        (vec!["src/sum.c".into()], vec!["include".into()])
    );
}

#[test]
fn a_copy_of_a_library_is_judged_whole_and_by_itself() {
    let home = Home::new();
    let main = "#include \"mix.h\"\nint f(int a) { return mix(a); }";
    for (copy, value) in [("src", 111), ("src-fast", 222)] {
        home.write(&format!("{copy}/mix.h"), "int mix(int);");
        home.write(
            &format!("{copy}/mix.c"),
            format!("#include \"mix.h\"\nint mix(int a) {{ return {value}; }}"),
        );
        home.write(&format!("{copy}/f.c"), main);
    }
    scaffold(&home.path("task"), Some(&home.path("src/f.c")), None).unwrap();
    let kernel = home.load("task").unwrap().function().unwrap().clone();
    let whole = candidate_in_folder(&home.path("src-fast"), &kernel).unwrap();
    assert!(whole.contains("return 222") && !whole.contains("return 111"));
    let check = |name| check_files_beside(&home.path(name), &main.into(), &kernel);
    check("src/f.c").unwrap();
    assert!(check("src-fast/f.c").unwrap_err().to_string().contains("pass the folder"));
}

/// A file's ending, its text, and a part of its wrapper.
#[rustfmt::skip]
const WRAPPERS: [(&str, &str, &str); 17] = [
    ("cpp", "void f(const std::vector<int> &a, std::vector<int> &all) { std::copy(a.begin(), a.end(), std::back_inserter(all)); }",
        "value_all.data(), (value_all.size())"),
    ("cpp", "void f(std::vector<int> &all) { elsewhere(all); }", "arg_all_after_length, arg_beyond_room)"),
    ("c", "char *f(const char *s, int *count) { char *out = strdup(s); *count = 2; return out; }",
        "fairlap_length = strlen("),
    ("c", "char *f(int n, size_t *size) { char *out = malloc(n); *size = n; return out; }",
        "fairlap_length = (size_t)*arg_size;"),
    ("c", "int *f(int n, int *n_rows, int *n_cols) { int *out = calloc(n * 3, sizeof(int)); *n_rows = n; *n_cols = 3; return out; }",
        "fairlap_length = (arg_n *"),
    ("c", "char *f(int n, size_t *len) { char *out = malloc(n + 1); out[n] = 0; *len = n; return out; }",
        "fairlap_result) + 1"),
    ("c", "uint8_t *f(int n, size_t *len) { uint8_t *out = malloc(n); for (int i = 0; i < n; i++) { g(); out[i] = 0; } *len = n; return out; }",
        "fairlap_length = (size_t)*arg_len;"),
    ("c", "struct s { char at[8]; int len; };\nvoid f(struct s *s) { s->at[s->len] = 0; }", "(value_s.len + 1)"),
    ("c", "int f(const char *begin, const char *end) { return g(begin, end); }", "(arg_begin + arg_begin_length)"),
    ("c", "int f(const int *p, const int *q) { int s = 0; while (p < q) s += *p++; return s; }", "(arg_p + arg_p_length)"),
    ("c", "int f(const char *first, const char *last) { return strlen(first) + strlen(last); }", "(const char *)arg_last)"),
    ("cpp", "int f(const std::vector<std::vector<int>> &m) { return m.size(); }", "f(std::as_const(value_m))"),
    ("c", "struct s { int a; float b; };\nint f(const struct s *s) { return s->a; }", "f((const __typeof__(value_s) *)&value_s)"),
    ("c", "int f(int n) { if (n > 3) errno = EDOM; return n; }", "*arg_error_number = errno;"),
    ("c", "static const char *names[] = {\"a\", \"b\"};\nconst char *f(const char *s) { return names[strlen(s) > 2]; }",
        "fairlap_length = strlen("),
    ("c", "const char *f(const char *s) { const char *p = strchr(s, 'a'); return p ? p + 1 : NULL; }", "*arg_result_position ="),
    ("c", "int f(const uint8_t *src, size_t len, char *dst, size_t *dst_len) { return *dst_len < len; }",
        "size_t spare_dst_len = fairlap_room;"),
];

#[test]
fn a_wrapper_passes_what_the_function_expects_and_compares_all_that_it_gives() {
    let missing = WRAPPERS.iter().filter_map(|(ending, source, part)| {
        let wrapper = around(&Home::new(), ending, source).wrapper.unwrap().text;
        let call = wrapper.rsplit("fairlap_call").next().unwrap();
        (!call.contains(part)).then(|| format!("{source}\n{call}"))
    });
    assert_eq!(missing.collect::<String>(), "");
}

fn range_of(kernel: &Kernel, name: &str) -> String {
    match &kernel.args.iter().find(|it| it.name == name).unwrap().values {
        Values::Range(low, high) => format!("{low} to {high}"),
        other => format!("{other:?}"),
    }
}

#[test]
fn a_flag_can_be_zero_and_a_divisor_cannot() {
    let source = "void f(int *a, int n, int twice, int by, unsigned seed) {
        for (int i = 0; i < n; i++) { if (twice) a[i] *= 2; a[i] = a[i] / by + seed; } }";
    let kernel = around(&Home::new(), "c", source);
    assert_eq!(
        ["twice", "by", "seed"].map(|it| range_of(&kernel, it)),
        ["0 to 1", "1 to 7", "0 to 4294967295"]
    );
}

#[test]
fn only_the_filled_part_of_a_block_is_compared_but_all_of_a_ring() {
    for (statement, is_cut) in
        [("s->at[s->len] = x;", true), ("x -= s->at[s->len]; s->at[s->len] = x;", false)]
    {
        let source = format!(
            "struct s {{ int at[8]; long len; }};\nvoid f(struct s *s, int x) {{ {statement} }}"
        );
        let kernel = around(&Home::new(), "c", &source);
        assert_eq!(range_of(&kernel, "s_len"), "0 to 7");
        assert_eq!(kernel.wrapper.unwrap().text.contains("(size_t)value_s.len <"), is_cut);
    }
}

#[test]
fn an_input_can_be_empty_unless_the_code_needs_an_element() {
    for (start, least) in [("0", 0), ("a[0]", 1), ("n == 0 ? 0 : a[0]", 0), ("1.0 / n", 1)] {
        let source = format!(
            "double f(const double *a, int n) {{ double s = {start}; for (int i = 0; i < n; i++) s += a[i]; return s; }}"
        );
        let domain = around(&Home::new(), "c", &source).sizes.domain;
        assert!(matches!(domain, Domain::Declared(it) if it["n"] == least), "{start}");
    }
}

#[test]
fn fitted_sizes_replace_the_small_ones_but_respect_the_minimum() {
    let home = Home::new();
    let source = "void f(double *a, int n, int t) { while (t--) a[n - 3] += a[n - 1]; }";
    let domain = around(&home, "c", source).sizes.domain;
    assert!(matches!(domain, Domain::Declared(least) if least["n"] == 3));
    let fitted = IndexMap::from([("n".into(), [1, 5]), ("t".into(), [900, 1000])]);
    set_sizes(&home.path("task"), &fitted).unwrap();
    let full = &home.load("task").unwrap().function().unwrap().clone().sizes.presets["full"];
    assert_eq!(full["n"], Draw::Range { low: 3, high: 5, step: 1 });
    assert_eq!(full["t"], Draw::Range { low: 900, high: 1000, step: 1 });
}

#[test]
fn the_example_loads_and_nothing_is_overwritten() {
    let home = Home::new();
    assert_eq!(scaffold(&home.path("task"), None, None).unwrap().files.len(), 2);
    home.load("task").unwrap();
    let mine = home.write("other/reference.py", "mine");
    assert!(scaffold(&home.path("other"), None, None).is_err());
    assert_eq!(fs::read_to_string(mine).unwrap(), "mine");
    assert!(!home.path("other/task.toml").exists());
}

#[test]
fn a_file_in_place_of_the_folder_gets_the_right_command() {
    let home = Home::new();
    let error = scaffold(&home.write("slow.py", ""), None, None).unwrap_err();
    assert!(error.to_string().contains("new DIR --from"), "{error}");
}

#[test]
fn a_function_that_cannot_be_judged_is_refused_with_its_line() {
    let home = Home::new();
    let with_struct = "\nvoid f(struct body *all, int n) {}";
    for (name, source, symbol, expected) in [
        ("a.c", with_struct, None, "a.c:2: cannot make values for `struct body *all`"),
        ("a.c", "void f(double **rows) {}", None, "cannot make values for"),
        ("a.c", "double *f(int n) {}", None, "nothing says how much it points to"),
        ("a.c", "void f(const double *x) {}", None, "has no output"),
        ("a.cpp", "int f(std::map<int, int> m) {}", None, "(std::map<int, int>)"),
        ("a.cpp", "class C { int f(int); };\nint C::f(int n) {}", None, "needs an object"),
        ("a.cpp", "int f(int n) {}", Some("f(long"), "no overload starts as"),
        ("a.c", "int main() {}", None, "no function to judge"),
        ("a.c", "void smooth(int *x) {}", Some("smoth"), "did you mean `smooth`?"),
        ("a.rs", "fn f(n: u8) -> HashMap<u8, u8> {}", None, "cannot compare `result`"),
        (
            "a.cpp",
            "template <class P> int f(P a, P b) { return *a; }",
            None,
            "cannot choose a type for `P a`",
        ),
        ("a.c", "int f(int *begin, int *mid, int *end) {}", None, "`end` seems to point into"),
        ("a.txt", "", None, "language of this file is unknown"),
    ] {
        let error =
            scaffold(&home.path("task"), Some(&home.write(name, source)), symbol).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    assert!(!home.path("task").exists());
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_damage_to_a_source_panics(
        which in 0..SOURCES.len(),
        at in 0..9999_usize,
        length in prop_oneof![0..6_usize, Just(9999)],
        patch in r#"[-(){}\[\]<>,;=*&'"é#\n]{0,2}"#,
    ) {
        let (home, (ending, source, _)) = (Home::new(), SOURCES[which]);
        let file = home.write(&format!("slow.{ending}"), spliced(source, at, length, &patch));
        let _ = scaffold(&home.path("task"), Some(&file), None);
    }
}
