/* Float kernels for POWER, IBM Z, 32-bit Arm and LoongArch. The test of `square` is one that a NaN passes. */
typedef float Floats __attribute__((vector_size(16)));

__attribute__((noipa)) void square(Floats *values) { *values = *values * *values; }

/* Its result leaves by a scalar store. */
__attribute__((noipa)) void dot(const Floats *values, float *result) {
  Floats products = values[0] * values[1];
  *result = products[0] + products[1] + products[2] + products[3];
}

__attribute__((noipa)) int is_near(float value, float wanted) {
  return !(value - wanted > 0.01f || wanted - value > 0.01f);
}

int main(void) {
  static Floats values[2] = {{1, 2, 3, 4}, {1, 2, 3, 4}};
  static float sum;
  dot(values, &sum);
  square(values);
  for (int i = 0; i < 4; i++)
    if (!is_near(values[0][i], (i + 1) * (i + 1))) return 1;
  return sum != 30;
}
