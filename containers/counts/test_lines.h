// Finds the name of the test that a Go or Rust test program is about to run. This is plain C, as mutant.h is.
//
// The names are right only where the tests run one at a time, so an emulator reads them only under -test_lines.
#pragma once

static inline int test_line_starts_with(const char* text, const char* end, const char* start) {
  while (*start && text < end && *text == *start) ++text, ++start;
  return !*start;
}

// `text` is all of one write to standard output. Returns the name that it announces, or null.
static inline const char* test_line_name(const char* text, const char* end, unsigned long* size) {
  // Under test2json, Go puts this before each of its own lines.
  const char frame = 0x16;
  const long go_start = sizeof "=== RUN   " - 1, rust_start = sizeof "test " - 1, rust_end = sizeof " ... " - 1;
  const char* name = 0;
  if (text < end && *text == frame) ++text;
  if (test_line_starts_with(text, end, "=== RUN   ") || test_line_starts_with(text, end, "=== CONT  ")) {
    name = text + go_start;
  } else if (end - text > rust_start + rust_end && test_line_starts_with(text, end, "test ") &&
             test_line_starts_with(end - rust_end, end, " ... ")) {
    name = text + rust_start;
  }
  for (*size = 0; name && name + *size < end && name[*size] != ' ' && name[*size] != '\n';) ++*size;
  return name;
}
