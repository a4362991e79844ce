/* SPDX-License-Identifier: MIT */
#include "lp_site.h"

#include <stdio.h>

#include "lp_bld_nir.h"
#include "util/set.h"
#include "util/simple_mtx.h"
#include "util/u_process.h"

enum { LONGEST_NOTE = 4096 };

static simple_mtx_t lock = SIMPLE_MTX_INITIALIZER;

/* Return the one lasting copy of a text in a set. The caller holds the lock. */
static const char *
intern(struct set **texts, const char *text, bool *is_new)
{
   if (!*texts)
      *texts = _mesa_set_create(NULL, _mesa_hash_string, _mesa_key_string_equal);
   struct set_entry *entry = _mesa_set_search(*texts, text);
   *is_new = !entry;
   if (!entry)
      entry = _mesa_set_add(*texts, ralloc_strdup(*texts, text));
   return entry->key;
}

/* Copy a text so that it cannot end its field or its line. */
static char *
as_field(char *field, size_t size, const char *text)
{
   snprintf(field, size, "%s", text ? text : "");
   for (char *letter = field; *letter; letter++) {
      if ((unsigned char)*letter < ' ')
         *letter = '?';
   }
   return field;
}

struct lp_site *
lp_site_of(const nir_shader *shader, nir_instr *instr)
{
   static const nir_instr_debug_info unknown;
   static struct set *texts;

   const nir_instr_debug_info *info = instr && instr->has_debug_info ? nir_instr_get_debug_info(instr) : &unknown;
   char entry[81], file[1024], name[128], place[1100];
   snprintf(name, sizeof(name), "%s\t%s\t%u", shader->info.label ? shader->info.label : "",
            as_field(entry, sizeof(entry), shader->info.name), lp_subgroup_size(shader));
   snprintf(place, sizeof(place), "%u\t%u\t%s", info->spirv_offset, info->line,
            as_field(file, sizeof(file), info->filename));

   struct lp_site *site = calloc(1, sizeof(*site));
   if (!site)
      abort();
   bool is_new;
   simple_mtx_lock(&lock);
   site->shader = intern(&texts, name, &is_new);
   site->place = intern(&texts, place, &is_new);
   simple_mtx_unlock(&lock);
   return site;
}

static void
append(const char *line)
{
   const char *path = getenv("LP_NOTES_FILE");
   FILE *file = path ? fopen(path, "ae") : NULL;
   if (file) {
      fprintf(file, "%s\n", line);
      fclose(file);
   }
}

void
lp_note(const char *format, ...)
{
   static struct set *written;

   char line[LONGEST_NOTE];
   va_list arguments;
   va_start(arguments, format);
   vsnprintf(line, sizeof(line), format, arguments);
   va_end(arguments);

   bool is_new;
   simple_mtx_lock(&lock);
   intern(&written, line, &is_new);
   if (is_new)
      append(line);
   simple_mtx_unlock(&lock);
}

void
lp_trip(const char *check, struct lp_site *site, const struct lp_site *other, const char *format, ...)
{
   if (site->has_tripped)
      return;
   site->has_tripped = true;

   char what[256], command[512], field[512], test[512];
   va_list arguments;
   va_start(arguments, format);
   vsnprintf(what, sizeof(what), format, arguments);
   va_end(arguments);
   if (!util_get_command_line(command, sizeof(command)))
      command[0] = '\0';
   lp_note("check\t%s\t%s\t%s\t%s\t%s\t%s\t%s", site->shader, site->place, other ? other->place : "0\t0\t", check,
           what, as_field(field, sizeof(field), command),
           as_field(test, sizeof(test), getenv("PYTEST_CURRENT_TEST")));
}

void
lp_note_empty_dispatch(const nir_shader *shader)
{
   struct lp_site *site = lp_site_of(shader, NULL);
   const uint16_t *extent = shader->info.workgroup_size;
   char line[LONGEST_NOTE];
   snprintf(line, sizeof(line), "empty\t%s\t%d", site->shader, extent[0] * extent[1] * extent[2]);
   append(line);
   free(site);
}
