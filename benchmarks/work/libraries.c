/*
 * usage: libraries WORK [GGML_BACKEND]
 *
 * Runs a kernel of one of Debian's libraries. Prints the least CPU time of a warm repeat, and a hash of its output and float flags.
 * The libraries are opened by name, so that a sysroot needs no headers.
 */
#include <dlfcn.h>
#include <fenv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { N = 128, REPEATS = 4, ROW_MAJOR = 101, PLAIN = 111, TRANSPOSED = 112 };

typedef struct {
    const char *name;
    void (*prepare)(void), (*run)(void);
} Work;

static uint64_t seed = 1;
static const char *backend;
static float singles[2][2 * N * N];
static double doubles[2][2 * N * N];
static union {
    float singles[2 * N * N];
    double doubles[2 * N * N];
    uint8_t bytes[256 * 256 * 3];
} out;

static uint32_t next(void)
{
    seed = seed * 6364136223846793005ull + 1442695040888963407ull;
    return seed >> 33;
}

static void *find(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_GLOBAL), *symbol = handle ? dlsym(handle, name) : NULL;

    if (!symbol) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return symbol;
}

/* Calls a function with no prototype but the types of the arguments, and looks it up only once. */
#define CALL(library, result, name, types, ...) \
    ({ static result (*function) types; function = function ?: find(library, name); function(__VA_ARGS__); })
#define BLAS(...) CALL("libopenblas.so.0", __VA_ARGS__)
#define GEMM(name, Scale, one, zero, data, result) \
    BLAS(void, name, (int, int, int, int, int, int, Scale, void *, int, void *, int, Scale, void *, int), \
         ROW_MAJOR, PLAIN, PLAIN, N, N, N, one, data[0], N, data[1], N, zero, result, N)

static void fill(void)
{
    for (int i = 0; i < 2 * N * N; i++) {
        singles[0][i] = doubles[0][i] = next() / 1073741824.0 - 1;
        singles[1][i] = doubles[1][i] = next() / 1073741824.0 - 1;
    }
}

static void fill_and_flush(void)
{
    fill();
#ifdef __aarch64__
    __builtin_aarch64_set_fpcr(1 << 24);
#endif
}

/* As after a ReLU. */
static void fill_with_zeros(void)
{
    fill();
    for (int i = 0; i < N * N; i++) {
        singles[0][i] = singles[0][i] > 0 ? singles[0][i] : 0;
    }
}

static void sgemm(void)
{
    GEMM("cblas_sgemm", float, 1.25f, 0, singles, out.singles);
}

static void dgemm(void)
{
    GEMM("cblas_dgemm", double, 1.25, 0, doubles, out.doubles);
}

static void cgemm(void)
{
    GEMM("cblas_cgemm", float *, ((float[]){ 1.25f, 0.5f }), ((float[]){ 0, 0 }), singles, out.singles);
}

static void zgemm(void)
{
    GEMM("cblas_zgemm", double *, ((double[]){ 1.25, 0.5 }), ((double[]){ 0, 0 }), doubles, out.doubles);
}

static void other_routines(void)
{
    for (int way = PLAIN; way <= TRANSPOSED; way++) {
        BLAS(void, "cblas_sgemv", (int, int, int, int, float, float *, int, float *, int, float, float *, int),
             ROW_MAJOR, way, N, N, 1.25f, singles[0], N, singles[1], 1, 0, out.singles + (way - PLAIN) * N, 1);
    }
    out.singles[2 * N] = BLAS(float, "cblas_sdot", (int, float *, int, float *, int), N * N, singles[0], 1, singles[1], 1);
    out.singles[2 * N + 1] = BLAS(float, "cblas_sasum", (int, float *, int), N * N, singles[0], 1);
    out.doubles[2 * N] = BLAS(double, "cblas_dnrm2", (int, double *, int), N * N / 8, doubles[0], 1);
    BLAS(void, "cblas_daxpy", (int, double, double *, int, double *, int), N * N, 0.3, doubles[0], 1, out.doubles + N * N, 1);
    BLAS(void, "cblas_dscal", (int, double, double *, int), N * N, 0.7, out.doubles + N * N, 1);
}

/* ggml's struct ggml_type_traits_cpu, and two values of its enum ggml_type. */
typedef struct {
    void (*from_float)(const float *, void *, int64_t);
    void (*dot)(int, float *, size_t, const void *, size_t, const void *, size_t, int);
    int other_type;
    int64_t rows;
} Traits;
enum { Q8_0 = 8, Q4_K = 12, LENGTH = 4096, ROWS = 64 };

static const Traits *traits;
static uint8_t weights[ROWS][LENGTH * 2], activations[2][LENGTH * 2];

static void quantise(int type)
{
    const Traits *(*traits_of)(int) = find(backend, "ggml_get_type_traits_cpu");

    ((void (*)(void))find(backend, "ggml_cpu_init"))();
    fill();
    traits = traits_of(type);
    for (int i = 0; i < 2; i++) {
        traits->from_float(singles[0] + i * LENGTH, weights[i], LENGTH);
        traits_of(traits->other_type)->from_float(singles[1] + i * LENGTH, activations[i], LENGTH);
    }
    for (int i = 2; i < ROWS; i++) {
        memcpy(weights[i], weights[i % 2], sizeof(weights[i]));
    }
}

static void quantise_q8(void)
{
    quantise(Q8_0);
}

static void quantise_q4(void)
{
    quantise(Q4_K);
}

static void quantised_product(void)
{
    for (int row = 0; row < ROWS; row += traits->rows) {
        for (int column = 0; column < 2; column += traits->rows) {
            traits->dot(LENGTH, out.singles + row * 2 + column, 2, weights[row], sizeof(weights[0]), activations[column],
                        sizeof(activations[0]), traits->rows);
        }
    }
}

#define JPEG(...) CALL("libturbojpeg.so.0", __VA_ARGS__)
enum { SIDE = 256, RGB = 0, SAMPLING_420 = 2, QUALITY = 75 };

static uint8_t picture[SIDE][SIDE * 3];
static void *compressor, *decompressor;

static void paint(void)
{
    for (int row = 0; row < SIDE; row++) {
        for (int at = 0; at < SIDE * 3; at++) {
            picture[row][at] = (row * at >> 9) + at % 3 * 40 + next() % 8;
        }
    }
    compressor = JPEG(void *, "tjInitCompress", (void));
    decompressor = JPEG(void *, "tjInitDecompress", (void));
}

static void jpeg(void)
{
    static uint8_t *packed;
    static unsigned long size;

    if (JPEG(int, "tjCompress2", (void *, void *, int, int, int, int, uint8_t **, unsigned long *, int, int, int),
             compressor, picture, SIDE, 0, SIDE, RGB, &packed, &size, SAMPLING_420, QUALITY, 0) ||
        JPEG(int, "tjDecompress2", (void *, void *, unsigned long, void *, int, int, int, int, int),
             decompressor, packed, size, out.bytes, SIDE, 0, SIDE, RGB, 0)) {
        exit(1);
    }
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void sort(void)
{
    int *numbers = (int *)out.bytes;

    for (int i = 0; i < N * N; i++) {
        numbers[i] = next() >> 2;
    }
    qsort(numbers, N * N, sizeof(*numbers), compare);
}

/* The kind of reference that a test compares a kernel with. */
__attribute__((optimize("no-tree-vectorize"))) static void scalar_product(void)
{
    for (int i = 0; i < N / 2; i++) {
        for (int j = 0; j < N; j++) {
            float sum = 0;
            for (int k = 0; k < N; k++) {
                sum += singles[0][i * N + k] * singles[1][k * N + j];
            }
            out.singles[i * N + j] = sum;
        }
    }
}

static const Work works[] = {
    { "sgemm", fill, sgemm }, { "dgemm", fill, dgemm }, { "cgemm", fill, cgemm }, { "zgemm", fill, zgemm },
    { "flushing", fill_and_flush, sgemm }, { "zeros", fill_with_zeros, sgemm }, { "other", fill, other_routines },
    { "q8_0", quantise_q8, quantised_product }, { "q4_k", quantise_q4, quantised_product }, { "jpeg", paint, jpeg },
    { "sort", fill, sort }, { "scalar", fill, scalar_product },
};

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void measure(const Work *work, int repeats)
{
    double least = 1e9;

    work->prepare();
    for (int repeat = 0; repeat < repeats; repeat++) {
        double start = now();
        work->run();
        double spent = now() - start;
        least = spent < least ? spent : least;
    }
    uint64_t hash = fetestexcept(FE_ALL_EXCEPT);
    for (size_t i = 0; i < sizeof(out) / 8; i++) {
        hash = (hash ^ ((uint64_t *)out.bytes)[i]) * 1099511628211ull + (hash >> 32);
    }
    printf("%.7f %016llx\n", least, (unsigned long long)hash);
}

int main(int count, char **arguments)
{
    /* More repeats are for a profiler. */
    const char *repeats = getenv("REPEATS");

    backend = count > 2 ? arguments[2] : NULL;
    for (size_t i = 0; count > 1 && i < sizeof(works) / sizeof(*works); i++) {
        if (!strcmp(works[i].name, arguments[1])) {
            measure(&works[i], repeats ? atoi(repeats) : REPEATS);
            return 0;
        }
    }
    return 2;
}
