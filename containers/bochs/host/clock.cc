// Keep the guest's clock with the host's, and notice when the guest or Bochs has hung.
#include "machine.h"

#include <sys/time.h>

#include <chrono>
#include <thread>

#include "pc_system.h"

using Ticks = std::chrono::duration<Bit64s, std::ratio<1, TICKS_PER_SECOND>>;
using namespace std::chrono_literals;

static const Ticks CHECK_INTERVAL = 250us, SHORTEST_SLEEP = 1ms;

// Both limits measure work done, so that a loaded or suspended host never looks like a hang.
static const Ticks GUEST_SILENCE_LIMIT = 10s;
static const time_t BOCHS_SILENCE_LIMIT_CPU_SECONDS = 120;

static Bit64u last_heartbeat;
static bool follows_host;  // This is false while the kernel boots, so that its waits are skipped.

static Ticks guest_lag()
{
    Ticks host = std::chrono::duration_cast<Ticks>(std::chrono::steady_clock::now().time_since_epoch());
    Ticks difference = host - Ticks(BX_CPU(0)->get_TSC());
    static const Ticks at_first = difference;
    return difference - at_first;
}

void catch_up_clock()
{
    follows_host = true;
    BX_CPU(0)->tsc_adjust += std::max(guest_lag(), Ticks(0)).count();
}

static void check_clock(void *)
{
    if (Ticks(bx_pc_system.time_ticks() - last_heartbeat) > GUEST_SILENCE_LIMIT)
        fail("the guest hung, so the launcher stopped it");
    if (!follows_host)
        return;
    Ticks lead = -guest_lag();
    if (lead > SHORTEST_SLEEP && BX_CPU(0)->activity_state != BX_CPU_C::BX_ACTIVITY_STATE_ACTIVE)
        std::this_thread::sleep_for(lead);
    catch_up_clock();
}

void note_heartbeat()
{
    last_heartbeat = bx_pc_system.time_ticks();
    itimerval limit = {{}, {BOCHS_SILENCE_LIMIT_CPU_SECONDS, 0}};
    setitimer(ITIMER_VIRTUAL, &limit, nullptr);
}

void start_clock()
{
    note_heartbeat();
    bx_pc_system.register_timer_ticks(&last_heartbeat, check_clock, CHECK_INTERVAL.count(), true, true, "host clock");
}
