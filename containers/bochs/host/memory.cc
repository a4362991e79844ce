// The guest's memory, as seen from the host.
#include "machine.h"

#include <sys/mman.h>

#include "memory/memory-bochs.h"

static const Bit64u PAGE = 4096;

static size_t within_page(Bit64u address, size_t size)
{
    return std::min<size_t>(size, PAGE - address % PAGE);
}

static void advise_huge_pages(void *start, size_t size)
{
    madvise((void *)((Bit64u)start / PAGE * PAGE), size, MADV_HUGEPAGE);
}

// Bochs jumps about in the guest's memory and in its own cache of decoded code, and misses the host's TLB in both.
void use_huge_pages()
{
    // Blocks are handed out in the order of their first use, and this is the first.
    advise_huge_pages(BX_MEM(0)->get_vector(0), BX_MEM(0)->get_memory_len());
    advise_huge_pages(BX_CPU(0), sizeof *BX_CPU(0));
}

void write_physical(Bit64u address, const void *data, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = within_page(address + done, size - done);
        BX_MEM(0)->dmaWritePhysicalPage(address + done, part, (Bit8u *)data + done);
    }
}

std::string read_virtual(Bit64u address, size_t size)
{
    std::string data;
    bx_phy_address physical;
    while (data.size() < size && BX_CPU(0)->dbg_xlate_linear2phy(address + data.size(), &physical))
        data.append((char *)BX_MEM(0)->get_vector(physical), within_page(physical, size - data.size()));
    return data;
}

void write_virtual(Bit64u address, const std::string &data)
{
    for (size_t done = 0, part; done < data.size(); done += part) {
        bx_phy_address physical;
        if (!BX_CPU(0)->dbg_xlate_linear2phy(address + done, &physical))
            fail("the guest's init passed a buffer that is not in memory");
        part = within_page(physical, data.size() - done);
        write_physical(physical, data.data() + done, part);
    }
}

Bit64u address_space()
{
    return BX_CPU(0)->cr3 / PAGE;
}
