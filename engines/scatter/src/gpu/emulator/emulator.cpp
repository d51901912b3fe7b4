// Runs the kernel's own source on the CPU, for tests. Every thread of a block is a fiber.
//
// A warp runs alone from one barrier to the next, and blocks alternate the order of their warps and lanes, so a missing
// barrier shows as a wrong count. Shared memory starts dirty and ends at a page that may not be touched. Threads that
// disagree about where they meet, which would hang a card, end the process.

// A fortified longjmp refuses to change stacks, and macOS hides ucontext from plain programs.
#undef _FORTIFY_SOURCE
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "cuda_shim.h"
// The shim must come first.
#include "../kernel/scatter.cu"

[[noreturn]] static void fail(const char* fault) {
    fprintf(stderr, "emulated card: %s\n", fault);
    abort();
}

// A multiple of any machine's page.
constexpr size_t GUARD_BYTES = 1 << 16;
constexpr size_t STACK_BYTES = 1 << 16, MAX_SHARED_BYTES = 1 << 18;

static size_t whole_guards(size_t bytes) { return (bytes + GUARD_BYTES - 1) / GUARD_BYTES * GUARD_BYTES; }

// The end of `bytes` of new memory, past which nothing may be read or written.
static u8* guarded_end(size_t bytes) {
    void* start = mmap(nullptr, whole_guards(bytes) + GUARD_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (start == MAP_FAILED) fail("the host is out of memory");
    u8* end = static_cast<u8*>(start) + whole_guards(bytes);
    mprotect(end, GUARD_BYTES, PROT_NONE);
    return end;
}

struct Meeting {
    enum Kind { WARP_STEP, BARRIER, END } kind;
    int line;
    bool operator!=(const Meeting& other) const { return kind != other.kind || line != other.line; }
};

struct Fiber {
    jmp_buf resume;
    bool exists;
    Meeting meeting;
    u32 value;
};

static Fiber fibers[MAX_THREADS];
static jmp_buf scheduler;
static u32 warp_values[WARP];
static bool block_vote;
static struct {
    const Launch* launch;
    u8* work;
    Signals* signals;
} arguments;

static void wait_at(Meeting meeting, u32 value) {
    Fiber& fiber = fibers[threadIdx.x];
    fiber.meeting = meeting;
    fiber.value = value;
    if (!_setjmp(fiber.resume)) _longjmp(scheduler, 1);
}

static const u32* meet_warp(u32 mask, u32 value, int line) {
    if (mask != ALL_LANES) fail("a warp step leaves lanes out");
    wait_at({Meeting::WARP_STEP, line}, value);
    return warp_values;
}

static bool meet_block(bool vote, int line) {
    wait_at({Meeting::BARRIER, line}, vote);
    return block_vote;
}

static void run_fiber() {
    for (;;) {
        scatter(*arguments.launch, arguments.work, arguments.signals);
        wait_at({Meeting::END, 0}, 0);
    }
}

// ucontext makes a system call at every switch, so it only starts a fiber.
static void start_fiber() {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = guarded_end(STACK_BYTES) - STACK_BYTES;
    context.uc_stack.ss_size = STACK_BYTES;
    makecontext(&context, run_fiber, 0);
    fibers[threadIdx.x].exists = true;
    setcontext(&context);
}

// Runs the thread that `threadIdx` names until it next waits.
__attribute__((noinline)) static void run_thread() {
    if (_setjmp(scheduler)) return;
    if (fibers[threadIdx.x].exists) _longjmp(fibers[threadIdx.x].resume, 1);
    start_fiber();
}

static u32 in_turn(u32 turn, u32 count) { return blockIdx.x % 2 ? count - 1 - turn : turn; }

// Runs a warp to its next barrier, or to its end.
static void run_warp(u32 first_thread) {
    const Fiber* lanes = fibers + first_thread;
    do {
        for (u32 turn = 0; turn < WARP; turn++) {
            threadIdx.x = first_thread + in_turn(turn, WARP);
            run_thread();
        }
        for (u32 lane = 0; lane < WARP; lane++) {
            if (lanes[lane].meeting != lanes[0].meeting) fail("the lanes of a warp wait at different places");
            warp_values[lane] = lanes[lane].value;
        }
    } while (lanes[0].meeting.kind == Meeting::WARP_STEP);
}

static void run_block() {
    do {
        for (u32 turn = 0; turn < blockDim.x / WARP; turn++) run_warp(in_turn(turn, blockDim.x / WARP) * WARP);
        block_vote = false;
        for (u32 thread = 0; thread < blockDim.x; thread++) {
            if (fibers[thread].meeting != fibers[0].meeting) fail("the warps of a block wait at different places");
            block_vote |= fibers[thread].value;
        }
    } while (fibers[0].meeting.kind == Meeting::BARRIER);
}

extern "C" u32 emulated_static_shared_bytes() { return sizeof this_round + sizeof block_count; }

// Runs a launch to its end. Blocks of launches from other threads take turns with its own.
extern "C" void emulate_launch(const Launch* launch, u8* work, Signals* signals, u32 blocks, u32 threads, u32 shared_bytes) {
    constexpr int DIRT = 0x5a;
    static std::mutex one_block;
    static u8* const shared_end = guarded_end(MAX_SHARED_BYTES);
    if (blocks == 0 || threads == 0 || threads % WARP || threads > MAX_THREADS) fail("the launch has an impossible shape");
    if (shared_bytes % sizeof(uint4) || shared_bytes > MAX_SHARED_BYTES) fail("the launch has an impossible bitmap");
    for (u32 block = 0; block < blocks; block++) {
        std::lock_guard<std::mutex> lock(one_block);
        arguments = {launch, work, signals};
        blockIdx.x = block;
        blockDim.x = threads;
        dynamic_shared = reinterpret_cast<uint4*>(shared_end - shared_bytes);
        memset(dynamic_shared, DIRT, shared_bytes);
        memset(&this_round, DIRT, sizeof this_round);
        memset(&block_count, DIRT, sizeof block_count);
        run_block();
    }
}

extern "C" u32 emulate_rank(u32 entry, const u8* slot_of_label, u64 label_of_place, bool mirrored) {
    uint4 slots;
    memcpy(&slots, slot_of_label, sizeof slots);
    return scaled_rank(entry, relabelling(slots, label_of_place, mirrored), 0) / RANK_SCALE;
}
