/* Time Debian's ISA-L, OpenSSL and Hyperscan. Each row is followed by a hash of its output.
 *
 * With -DHELD_TO_AVX2 it calls the libraries' AVX2 code, whatever else the host has. OpenSSL has a variable for that.
 */
#include <hs/hs.h>
#include <isa-l.h>
#include <openssl/bn.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "timing.h"

#ifdef HELD_TO_AVX2
#define ec_init_tables ec_init_tables_base
#define ec_encode_data ec_encode_data_avx2
#define hs_scan avx2_hs_scan
void ec_init_tables_base(int, int, unsigned char *, unsigned char *);
hs_error_t hs_scan(const hs_database_t *, const char *, unsigned, unsigned, hs_scratch_t *, match_event_handler, void *);
static const hs_platform_info_t *const platform = &(hs_platform_info_t){.cpu_features = HS_CPU_FEATURES_AVX2};

/* These take the place of igzip's dispatchers. */
#define USE_AVX2(name)                                                                 \
    void *name##_04(void *, void *, void *, void *);                                   \
    void *name(void *a, void *b, void *c, void *d) { return name##_04(a, b, c, d); }
USE_AVX2(encode_deflate_icf)
USE_AVX2(gen_icf_map_lh1)
USE_AVX2(set_long_icf_fg)
#else
static const hs_platform_info_t *const platform = NULL;
#endif

enum { SIZE = 1 << 20, SOURCES = 10, PARITIES = 4, SHARD = 1 << 16, LIMB_BYTES = 128 };
static _Alignas(64) unsigned char text[SIZE], output[2 * SIZE];

/* Each of these returns the size of its output. */
static size_t erasure(void)
{
    static unsigned char matrix[(SOURCES + PARITIES) * SOURCES], tables[32 * SOURCES * PARITIES];
    unsigned char *sources[SOURCES], *parities[PARITIES];
    gf_gen_cauchy1_matrix(matrix, SOURCES + PARITIES, SOURCES);
    ec_init_tables(SOURCES, PARITIES, matrix + SOURCES * SOURCES, tables);
    for (int at = 0; at < SOURCES; at++)
        sources[at] = text + at * SHARD;
    for (int at = 0; at < PARITIES; at++)
        parities[at] = output + at * SHARD;
    ec_encode_data(SHARD, SOURCES, PARITIES, tables, sources, parities);
    return PARITIES * SHARD;
}

/* These two powers are the work of a signature with RSA-2048. */
static size_t rsa(void)
{
    BN_CTX *context = BN_CTX_new();
    BIGNUM *numbers[8];
    for (int at = 0; at < 8; at++) {
        numbers[at] = BN_bin2bn(text + at * LIMB_BYTES, LIMB_BYTES, NULL);
        BN_set_bit(numbers[at], 0);
        if (at % 4 == 3)
            BN_set_bit(numbers[at], 8 * LIMB_BYTES - 1);
    }
    BN_mod_exp_mont_consttime_x2(numbers[0], numbers[1], numbers[2], numbers[3], NULL, numbers[4], numbers[5],
                                 numbers[6], numbers[7], NULL, context);
    BN_bn2binpad(numbers[0], output, LIMB_BYTES);
    BN_bn2binpad(numbers[4], output + LIMB_BYTES, LIMB_BYTES);
    for (int at = 0; at < 8; at++)
        BN_free(numbers[at]);
    BN_CTX_free(context);
    return 2 * LIMB_BYTES;
}

static size_t chacha(void)
{
    enum { TAG_SIZE = 16 };
    int size;
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    EVP_EncryptInit(context, EVP_chacha20_poly1305(), text, text);
    EVP_EncryptUpdate(context, output, &size, text, SIZE);
    EVP_EncryptFinal(context, output + SIZE, &size);
    EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, output + SIZE);
    EVP_CIPHER_CTX_free(context);
    return SIZE + TAG_SIZE;
}

static struct isal_zstream stream;

static size_t igzip(void)
{
    static unsigned char room[ISAL_DEF_LVL3_DEFAULT];
    isal_deflate_init(&stream);
    stream.level = 3;
    stream.level_buf = room;
    stream.level_buf_size = sizeof room;
    stream.next_in = text;
    stream.avail_in = SIZE;
    stream.end_of_stream = 1;
    stream.next_out = output + SIZE;
    stream.avail_out = SIZE;
    if (isal_deflate(&stream) != COMP_OK)
        exit(1);
    return SIZE;
}

/* The AVX2 and AVX-512 code find different matches, so it is the expanded text that must be equal. */
static void expand(void)
{
    static struct inflate_state state;
    isal_inflate_init(&state);
    state.next_in = output + SIZE;
    state.avail_in = stream.total_out;
    state.next_out = output;
    state.avail_out = SIZE;
    memset(output, 0, SIZE);
    isal_inflate(&state);
}

static int count_match(unsigned id, unsigned long long from, unsigned long long to, unsigned flags, void *sum)
{
    *(unsigned long long *)sum += (id + 1) * to;
    return 0;
}

struct scanner {
    const char *patterns[8];
    hs_database_t *database;
    hs_scratch_t *scratch;
};

static size_t scan(struct scanner *with)
{
    static const unsigned ids[] = {0, 1, 2, 3, 4, 5, 6, 7};
    hs_compile_error_t *error;
    if (!with->database &&
        (hs_compile_multi(with->patterns, NULL, ids, 8, HS_MODE_BLOCK, platform, &with->database, &error) ||
         hs_alloc_scratch(with->database, &with->scratch)))
        exit(1);
    unsigned long long sum = 0;
    if (hs_scan(with->database, (const char *)text, SIZE, 0, with->scratch, count_match, &sum))
        exit(1);
    memcpy(output, &sum, sizeof sum);
    return sizeof sum;
}

/* Most of its time goes into the scalar code that follows up a likely match. */
static size_t expressions(void)
{
    static struct scanner scanner = {{"kernel[0-9]+x", "wave.{2,12}size", "(tile|mask)s? [a-f]{3}", "[a-z]+@[a-z]+\\.org",
                                      "shuffle\\s+\\w+\\s+lane", "gather[^ ]*scatter", "chip chip chip",
                                      "\\d{3}-\\d{4}"}};
    return scan(&scanner);
}

/* These are rare, so nearly all its time goes into vector code. */
static size_t literals(void)
{
    static struct scanner scanner = {
        {"ERROR:", "Warning!", "0xDEAD", "Fault#", "<<EOF", "TODO;", "HOME=", "The last word."}};
    return scan(&scanner);
}

static void write_text(void)
{
    static const char *const words[] = {"kernel", "wave", "size", "tile", "mask", "shuffle", "lane", "gather", "chip"};
    for (size_t at = 0; at + 16 < SIZE; text[at++] = ' ') {
        if (rand() % 8 == 0)
            at += sprintf((char *)text + at, "%s", words[rand() % 9]);
        else
            for (int word = rand() % 3000 + 1, letters = word % 7 + 2; letters--; word = word * 31 % 10007)
                text[at++] = 'a' + word % 26;
    }
    strcpy((char *)text + SIZE - 100, "The last word.");
}

static void measure(const char *name, size_t (*work)(void))
{
    size_t size = work(), rounds = 0;
    double start = seconds_on(CLOCK_PROCESS_CPUTIME_ID), seconds;
    for (; (seconds = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - start) < 0.1; rounds++)
        work();
    if (work == igzip)
        expand();
    printf("%s %g\n%s-output %u\n", name, seconds / rounds, name, crc32_gzip_refl_base(0, output, size));
}

int main(int count, char **words)
{
    const struct {
        const char *name;
        size_t (*work)(void);
    } all[] = {{"erasure", erasure}, {"rsa", rsa},           {"chacha", chacha},
               {"igzip", igzip},     {"literals", literals}, {"expressions", expressions}};
    write_text();
    for (size_t at = 0; at < sizeof all / sizeof *all; at++)
        if (count < 2 || !strcmp(words[1], all[at].name))
            measure(all[at].name, all[at].work);
    return 0;
}
