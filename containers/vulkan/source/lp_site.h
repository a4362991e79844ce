/* SPDX-License-Identifier: MIT */
/* Notes of what only the driver can see, and the places in a shader that they are about. */
#ifndef LP_SITE_H
#define LP_SITE_H

#include <stdbool.h>

struct nir_instr;
struct nir_shader;

/* One instruction of a compute shader. A site lives as long as the process does. */
struct lp_site {
   /* The hash, entry point and subgroup size, as fields of a note. */
   const char *shader;
   /* The byte offset in the SPIR-V, the line and the source file, likewise. */
   const char *place;
   /* What has been noted of it. Threads share these, and a lost update only repeats a note. */
   unsigned lanes, varied_lanes;
   bool has_tripped;
};

/* `instr` is NULL for the shader as a whole. */
struct lp_site *lp_site_of(const struct nir_shader *shader, struct nir_instr *instr);

/* Add a line to the file that LP_NOTES_FILE names, once in each process. */
void lp_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Note that a check tripped, the first time that one does so at this site. `other` may be NULL. */
void lp_trip(const char *check, struct lp_site *site, const struct lp_site *other, const char *format, ...)
   __attribute__((format(printf, 4, 5)));

/* Note a dispatch that the layer counted, and that ran no workgroup. */
void lp_note_empty_dispatch(const struct nir_shader *shader);

#endif
