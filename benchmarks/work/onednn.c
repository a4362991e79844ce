/* Time oneDNN's warm f32, bf16 and int8 matrix products. The arguments are the matrices' side, and the seconds for
 * which each is repeated. */
#include <oneapi/dnnl/dnnl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "timing.h"

static dnnl_engine_t engine;
static dnnl_stream_t stream;
static long side;
static double least_seconds;

static int value_at(long at) { return at % 7; }

static void put(dnnl_data_type_t type, void *data, long at)
{
    float value = value_at(at);
    if (type == dnnl_f32)
        ((float *)data)[at] = value;
    else if (type == dnnl_bf16)
        memcpy((uint16_t *)data + at, (uint16_t *)&value + 1, 2);
    else
        ((uint8_t *)data)[at] = value;
}

static dnnl_memory_t matrix(dnnl_data_type_t type, dnnl_memory_desc_t *description, void **data)
{
    dnnl_memory_t memory;
    dnnl_memory_desc_create_with_tag(description, 2, (dnnl_dims_t){side, side}, type, dnnl_ab);
    *data = aligned_alloc(64, 4 * side * side);
    for (long at = 0; at < side * side; at++)
        put(type, *data, at);
    dnnl_memory_create(&memory, *description, engine, *data);
    return memory;
}

static void check_last_element(const char *name, dnnl_data_type_t type, const void *result)
{
    long expected = 0, last = side * side - 1;
    for (long k = 0; k < side; k++)
        expected += value_at((side - 1) * side + k) * value_at(k * side + side - 1);
    if (expected != (type == dnnl_f32 ? ((const float *)result)[last] : ((const int *)result)[last])) {
        fprintf(stderr, "%s computed a wrong product\n", name);
        exit(1);
    }
}

/* It prints nothing if the chip has no kernel for these types. */
static void measure(const char *name, dnnl_data_type_t left, dnnl_data_type_t right, dnnl_data_type_t result)
{
    dnnl_memory_desc_t shapes[3];
    void *data[3];
    dnnl_exec_arg_t operands[] = {{DNNL_ARG_SRC, matrix(left, &shapes[0], &data[0])},
                                  {DNNL_ARG_WEIGHTS, matrix(right, &shapes[1], &data[1])},
                                  {DNNL_ARG_DST, matrix(result, &shapes[2], &data[2])}};
    dnnl_primitive_desc_t description;
    dnnl_primitive_t product;
    if (dnnl_matmul_primitive_desc_create(&description, engine, shapes[0], shapes[1], NULL, shapes[2], NULL) ||
        dnnl_primitive_create(&product, description))
        return;
    double start = 0, seconds = 0;
    int rounds = 0;
    for (int is_warm = 0; seconds < least_seconds; is_warm = 1) {
        dnnl_primitive_execute(product, stream, 3, operands);
        dnnl_stream_wait(stream);
        if (!is_warm)
            start = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
        rounds += is_warm;
        seconds = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - start;
    }
    printf("%s %.9f\n", name, seconds / rounds);
    check_last_element(name, result, data[2]);
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    side = atoi(arguments[1]);
    least_seconds = atof(arguments[2]);
    dnnl_engine_create(&engine, dnnl_cpu, 0);
    dnnl_stream_create(&stream, engine, dnnl_stream_default_flags);
    measure("onednn-f32", dnnl_f32, dnnl_f32, dnnl_f32);
    measure("onednn-bf16", dnnl_bf16, dnnl_bf16, dnnl_f32);
    measure("onednn-int8", dnnl_u8, dnnl_s8, dnnl_s32);
}
