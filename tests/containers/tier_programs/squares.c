#ifndef ERROR
#define ERROR 0
#endif

int sum_of_squares(const int *values, int count) {
  int sum = ERROR;
  for (int i = 0; i < count; i++) sum += values[i] * values[i];
  return sum;
}
