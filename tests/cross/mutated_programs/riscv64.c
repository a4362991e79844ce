// Correct RVV kernels, one for each way in which a result can leave a kernel.
#include <riscv_vector.h>
#include <stddef.h>

void matmul(const float *a, const float *b, float *c, size_t n)
{
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0, lanes; j < n; j += lanes) {
            lanes = __riscv_vsetvl_e32m1(n - j);
            vfloat32m1_t sum = __riscv_vfmv_v_f_f32m1(0, lanes);
            for (size_t k = 0; k < n; k++)
                sum = __riscv_vfmacc(sum, a[i * n + k], __riscv_vle32_v_f32m1(b + k * n + j, lanes), lanes);
            __riscv_vse32(c + i * n + j, sum, lanes);
        }
}

void scale(const float *in, float *out, size_t n, float by)
{
    for (size_t i = 0, lanes; i < n; i += lanes) {
        lanes = __riscv_vsetvl_e32m2(n - i);
        __riscv_vsse32(out + i, sizeof *out, __riscv_vfmul(__riscv_vle32_v_f32m2(in + i, lanes), by, lanes), lanes);
    }
}

// The result moves to a float register.
float dot(const float *a, const float *b, size_t n)
{
    vfloat32m1_t sum = __riscv_vfmv_s_f_f32m1(0, 1);
    for (size_t i = 0, lanes; i < n; i += lanes) {
        lanes = __riscv_vsetvl_e32m1(n - i);
        vfloat32m1_t products = __riscv_vfmul(__riscv_vle32_v_f32m1(a + i, lanes), __riscv_vle32_v_f32m1(b + i, lanes), lanes);
        sum = __riscv_vfredusum(products, sum, lanes);
    }
    return __riscv_vfmv_f(sum);
}

// The result leaves through a mask.
int is_ascii(const char *text, size_t n)
{
    for (size_t i = 0, lanes; i < n; i += lanes) {
        lanes = __riscv_vsetvl_e8m1(n - i);
        if (__riscv_vfirst(__riscv_vmslt(__riscv_vle8_v_i8m1((const int8_t *)text + i, lanes), 0, lanes), lanes) >= 0)
            return 0;
    }
    return 1;
}

// The result moves to a general register.
unsigned checksum(const unsigned char *bytes)
{
    return __riscv_vmv_x(__riscv_vwredsumu(__riscv_vle8_v_u8m1(bytes, 16), __riscv_vmv_s_x_u16m1(0, 1), 16));
}
