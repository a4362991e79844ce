// An exec after a change of user. Only the owner of the ledger's segment may attach it, so such a process borrows it.
#include <sys/shm.h>

#include "engine/linux/calls.h"
#include "engine/record.h"

bool borrow_segment()
{
    const u32 user = sys(SYS_geteuid), pid = sys(SYS_getpid);
    shmid_ds status;
    if (sys(SYS_shmctl, segment, IPC_STAT, &status) == 0 && status.shm_perm.cuid == user)
        return true;
    // The segment has one owner at a time, so the borrowers take turns. One of them may have been killed.
    for (u32 other = 0; !ledger->borrower.compare_exchange_strong(other, pid);) {
        if (other && sys(SYS_kill, other, 0) != -ESRCH) {
            wait_for_launcher(&ledger->borrower, other);
            other = 0;
        }
    }
    ledger->wanted_owner = user;
    ring_launcher();
    for (u32 owner; (owner = ledger->owner) != user;)
        wait_for_launcher(&ledger->owner, owner);
    return sys(SYS_shmctl, segment, IPC_STAT, &status) == 0;
}

void return_segment()
{
    if (u32 pid = ledger->borrower; pid && pid == sys(SYS_getpid))
        ledger->borrower = 0;
}
