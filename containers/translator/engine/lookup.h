// How an indirect jump or a return finds the translation of its target. All of these need the lock.
#pragma once

#include "engine/emitter.h"

void start_lookups();
// Adds an entry that leads a lookup of `key` to `pc`. `emit_on_the_way` may add code that has RAX and RCX to itself.
u8 *link_indirect(u64 pc, u64 key, void (*emit_on_the_way)(u64 pc, u16 detail) = nullptr, u16 detail = 0);
void spill_rax_and_rcx();
// These three are for code that has spilled RAX and RCX, and has a value in RAX.
void emit_lookup();
void emit_unless_rax_is(u64 value, const u8 *otherwise);
void reload_rax_and_rcx(Emitter &to);
