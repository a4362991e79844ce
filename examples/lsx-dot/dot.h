/* The dot product of two arrays of signed bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Picks the widest kernel that the chip has. */
int32_t dot(const int8_t *a, const int8_t *b, size_t count);

int32_t dot_scalar(const int8_t *a, const int8_t *b, size_t count);
int32_t dot_lsx(const int8_t *a, const int8_t *b, size_t count);
int32_t dot_lasx(const int8_t *a, const int8_t *b, size_t count);
