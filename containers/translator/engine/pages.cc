#include "engine/pages.h"

#include "engine/sharing.h"

constexpr u64 MAX_PAGES = 1 << 20;
constexpr int MOST_WRITES = 8;

std::atomic<u32> guarded_page_count;

// They are sorted.
static Page *pages, *pages_end;

void start_pages() { pages = pages_end = (Page *)reserve(MAX_PAGES * sizeof(Page)); }

static Page *first_page_from(u64 start)
{
    return std::partition_point(pages, pages_end, [=](const Page &page) { return page.start < start; });
}

Page &watch_page(u64 pc, const Region &region)
{
    u64 start = round_down(pc, PAGE);
    Page *page = first_page_from(start);
    if (page == pages_end || page->start != start) {
        if (pages_end == pages + MAX_PAGES)
            refuse("runs more code than the translator has room for");
        std::copy_backward(page, pages_end, pages_end + 1);
        pages_end++;
        *page = {.start = start};
    }
    if (region.protection & PROT_WRITE && !region.is_volatile && !page->is_guarded && page->writes < MOST_WRITES) {
        page->is_watched = true;
        page->is_guarded = sys(SYS_mprotect, start, PAGE, PROT_READ | PROT_EXEC) == 0;
        guarded_page_count += page->is_guarded;
    }
    return *page;
}

static void kill_blocks_ending_after(Page &page, u64 address)
{
    for (Block **place = &page.first_block; *place;) {
        Block *block = *place;
        if (block->pc + block->size > address) {
            kill(block);
            *place = block->next_in_page;
        } else {
            place = &block->next_in_page;
        }
    }
}

static void release(Page &page)
{
    kill_blocks_ending_after(page, 0);
    if (std::exchange(page.is_guarded, false)) {
        sys(SYS_mprotect, page.start, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
        guarded_page_count--;
    }
}

void invalidate(u64 start, u64 end)
{
    sharing::drop_parts_in(start, end);
    Page *first = first_page_from(start), *last = first_page_from(end);
    // The last instruction of the page before may reach into the range.
    if (first != pages && first[-1].start + PAGE == start)
        kill_blocks_ending_after(first[-1], start);
    std::for_each(first, last, release);
    if (first != last)
        pages_end = std::copy(last, pages_end, first);
}

bool lift_guards(u64 start, u64 end)
{
    u32 before = guarded_page_count;
    for (Page *page = first_page_from(round_down(start, PAGE)); page < pages_end && page->start < end; page++) {
        if (page->is_guarded) {
            page->writes = MOST_WRITES;
            release(*page);
        }
    }
    return guarded_page_count != before;
}

Write allow_write(u64 address, const Block *writer)
{
    Page *page = first_page_from(round_down(address, PAGE));
    if (page == pages_end || page->start != round_down(address, PAGE) || !page->is_watched)
        return Write::forbidden;
    // Otherwise another thread has lifted the guard since the fault.
    if (page->is_guarded) {
        page->writes++;
        release(*page);
    }
    if (!writer || round_down(writer->pc, PAGE) != page->start)
        return Write::allowed;
    page->writes = MOST_WRITES;
    return Write::changes_own_block;
}
