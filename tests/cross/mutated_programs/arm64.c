// Correct NEON and SVE kernels, one for each way in which a result can leave a kernel.
#include <arm_neon.h>
#include <arm_sve.h>
#include <stddef.h>

void matmul(const float *a, const float *b, float *c, size_t n)
{
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j += 4) {
            float32x4_t sum = vdupq_n_f32(0);
            for (size_t k = 0; k < n; k++)
                sum = vfmaq_n_f32(sum, vld1q_f32(b + k * n + j), a[i * n + k]);
            vst1q_f32(c + i * n + j, sum);
        }
}

void scale(const float *in, float *out, size_t n, float by)
{
    for (size_t i = 0; i < n; i += svcntw()) {
        svbool_t active = svwhilelt_b32(i, n);
        svst1(active, out + i, svmul_x(active, svld1(active, in + i), by));
    }
}

// The result returns in V0.
float dot(const float *a, const float *b, size_t n)
{
    float32x4_t sum = vdupq_n_f32(0);
    for (size_t i = 0; i < n; i += 4)
        sum = vfmaq_f32(sum, vld1q_f32(a + i), vld1q_f32(b + i));
    return vaddvq_f32(sum);
}

// The result leaves through the flags.
int is_ascii(const char *text, size_t n)
{
    for (size_t i = 0; i < n; i += svcntb()) {
        svbool_t active = svwhilelt_b8(i, n);
        if (svptest_any(active, svcmplt(active, svld1(active, (const int8_t *)text + i), 0)))
            return 0;
    }
    return 1;
}

// The result moves to a general register.
unsigned checksum(const unsigned char *bytes) { return vaddlvq_u8(vld1q_u8(bytes)); }
