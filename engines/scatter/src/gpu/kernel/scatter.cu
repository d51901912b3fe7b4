// Scatter on an NVIDIA card: one thread block solves one batch, with its bitmap in shared memory.
//
// The block works in rounds. In each, its threads look up the runs of table entries for the next few hundred visits.
// Then, stage by stage, the warps mark equal parts of those runs, however uneven the runs are.
//
// scripts/check/ptx.sh --write turns this file into scatter.ptx. The tests run it on the CPU, through ../emulator.

#include "rank.cuh"
#include "records.cuh"

constexpr u32 WARP = 32, ALL_LANES = ~0u, MAX_THREADS = 1024;

// As in table.rs.
constexpr u32 LINE_WORDS = 16, HEAD_TILES = 3, TAIL_TILES = 2;

// A visit has a run on each side of the door that it skips.
constexpr u32 RUNS_PER_VISIT = 2;

// As many as leave room for a whole batch's bitmap in the 227 KiB of an H100.
constexpr u32 MAX_RUNS = 512;

// Loads that each thread has in flight, to cover the latency of the card's memory.
constexpr u32 LOADS_AT_ONCE = 8;

// Costs are in entries marked. The host's memory is far away, so it is consulted only about once a millisecond.
constexpr u32 RUN_COST = 64, ROUND_COST = 8192, COST_BETWEEN_SIGNALS = 1 << 22;

struct Round {
    // The cost of the runs before each. A run that is not empty costs RUN_COST and then its entries.
    u32 cost_before[MAX_RUNS + 1];
    u32 warp_cost[MAX_RUNS / WARP];
    // Where each run starts in the table, in 40 bits.
    u32 start_low[MAX_RUNS];
    u8 start_high[MAX_RUNS];
};

struct Count {
    u32 positions, reduced;
};

__shared__ Round this_round;
__shared__ Count block_count;
#ifdef __CUDACC__
extern __shared__ uint4 dynamic_shared[];
#endif

__device__ __forceinline__ u32* bitmap() { return reinterpret_cast<u32*>(dynamic_shared); }
__device__ __forceinline__ u32 lane() { return threadIdx.x % WARP; }
__device__ __forceinline__ u32 warp() { return threadIdx.x / WARP; }
__device__ __forceinline__ u32 runs_per_round() { return min(blockDim.x, MAX_RUNS); }

// The sum over this lane and those before it.
__device__ __forceinline__ u32 running_sum(u32 value) {
#pragma unroll
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        u32 earlier = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane() >= distance) value += earlier;
    }
    return value;
}

struct Run {
    u64 start;
    u32 length;
};

// The entries that a visit sends a batch to, before its skipped door or after it.
__device__ __forceinline__ Run find_run(const u32* table, const Visit visit, const Batch& batch, bool is_after) {
    u32 labels = visit.mirrored ? batch.mirrored_labels : batch.labels, places = 0;
#pragma unroll
    for (u32 shift = 0; shift < 4 * (HEAD_TILES + TAIL_TILES); shift += 4) {
        places |= (u32(visit.place_of >> 4 * (labels >> shift & 15)) & 15) << shift;
    }
    u32 head_key = places >> 4 * TAIL_TILES, tail_key = places % (1 << 4 * TAIL_TILES);
    u64 directory = u64(__ldg(table + visit.index + head_key)) * LINE_WORDS;
    if (directory == 0) return {0, 0};
    const u32* offsets = table + directory + tail_key * visit.doors;
    u32 first = __ldg(offsets + (is_after ? visit.end_skipped : 0));
    u32 end = __ldg(offsets + (is_after ? visit.doors : visit.first_skipped));
    return {directory + visit.directory_words + first, end - first};
}

// Fills `this_round` from the first `count` of `visits`, unless some thread says to stop. Returns whether it did.
__device__ __forceinline__ bool list_runs(const u32* table, const Visit* visits, u32 count, const Batch& batch, bool stop) {
    u32 index = threadIdx.x, cost = 0;
    Run run = {0, 0};
    if (index < count * RUNS_PER_VISIT) run = find_run(table, visits[index / RUNS_PER_VISIT], batch, index % RUNS_PER_VISIT);
    if (index < MAX_RUNS) {
        cost = running_sum(run.length == 0 ? 0 : RUN_COST + run.length);
        if (lane() == WARP - 1) this_round.warp_cost[warp()] = cost;
    }
    // Past this barrier, no warp is still reading the last round's runs.
    if (__syncthreads_or(stop)) return false;
    if (index < MAX_RUNS) {
        for (u32 earlier = 0; earlier < warp(); earlier++) cost += this_round.warp_cost[earlier];
        this_round.cost_before[index + 1] = cost;
        this_round.start_low[index] = u32(run.start);
        this_round.start_high[index] = u8(run.start >> 32);
    }
    __syncthreads();
    return true;
}

// The bitmap holds all of a batch's ranks.
struct AllRanks {
    __device__ u32 offset() const { return 0; }
    __device__ bool holds(u32) const { return true; }
};

// The bitmap holds `size` ranks from `first`, and entries outside them are left to other blocks.
struct SomeRanks {
    u32 first, size;
    __device__ u32 offset() const { return 0 - first * RANK_SCALE; }
    __device__ bool holds(u32 scaled) const { return scaled < size * RANK_SCALE; }
};

template <class Window>
__device__ __forceinline__ void mark_entry(u32 entry, const Relabelling& word, Window window) {
    u32 scaled = scaled_rank(entry, word, window.offset()), bit = scaled / RANK_SCALE;
    // A funnel shift takes its count modulo 32.
    if (window.holds(scaled)) atomicOr(bitmap() + bit / 32, __funnelshift_l(0, 1, bit));
}

// One warp marks `length` entries.
template <class Window>
__device__ __forceinline__ void mark_run(const u32* entries, u32 length, const Relabelling& word, Window window) {
    u32 loaded[LOADS_AT_ONCE];
    entries += lane();
#pragma unroll 1
    for (; length >= LOADS_AT_ONCE * WARP; length -= LOADS_AT_ONCE * WARP, entries += LOADS_AT_ONCE * WARP) {
#pragma unroll
        for (u32 load = 0; load < LOADS_AT_ONCE; load++) loaded[load] = __ldg(entries + load * WARP);
#pragma unroll
        for (u32 load = 0; load < LOADS_AT_ONCE; load++) mark_entry(loaded[load], word, window);
    }
#pragma unroll
    for (u32 load = 0; load < LOADS_AT_ONCE; load++) {
        loaded[load] = load * WARP + lane() < length ? __ldg(entries + load * WARP) : 0;
    }
#pragma unroll
    for (u32 load = 0; load < LOADS_AT_ONCE; load++) {
        if (load * WARP + lane() >= length) break;
        mark_entry(loaded[load], word, window);
    }
}

// A shuffle takes its source modulo 32. Naming the thread, not the lane, hides from the compiler that every lane gets
// the same value, which it would keep in a uniform register and copy out again for each entry.
__device__ __forceinline__ u32 from_lane(u32 value, u32 source) {
    return __shfl_sync(ALL_LANES, value, warp() * WARP + source);
}

// Marks this warp's part of some of the round's runs. `visits` are the round's.
__device__ __forceinline__ void mark_runs(const Launch& launch, const Visit* visits, const Batch& batch, u32 first_run,
                                          u32 end_run) {
    u32 first_cost = this_round.cost_before[first_run];
    u32 part = (this_round.cost_before[end_run] - first_cost) / (blockDim.x / WARP) + 1;
    u32 part_start = first_cost + warp() * part, part_end = part_start + part;
    for (u32 base = first_run; base < end_run && this_round.cost_before[base] < part_end; base += WARP) {
        // Each lane readies one run, and then the warp marks them in turn.
        u32 index = base + lane();
        Run run = {0, 0};
        Relabelling own = {};
        if (index < end_run) {
            u32 entries_start = this_round.cost_before[index] + RUN_COST;
            u32 from = max(entries_start, part_start), to = min(this_round.cost_before[index + 1], part_end);
            if (from < to) {
                u64 start = u64(this_round.start_high[index]) << 32 | this_round.start_low[index];
                const Visit& visit = visits[index / RUNS_PER_VISIT];
                run = {start + (from - entries_start), to - from};
                own = relabelling(batch.slot_of, visit.label_of, visit.mirrored);
            }
        }
        for (u32 waiting = __ballot_sync(ALL_LANES, run.length != 0); waiting != 0; waiting &= waiting - 1) {
            u32 source = __ffs(waiting) - 1;
            uint4 slots = own.slot_of_place;
            Relabelling word = {{from_lane(slots.x, source), from_lane(slots.y, source), from_lane(slots.z, source),
                                 from_lane(slots.w, source)},
                                from_lane(own.tile_order, source)};
            u32 start_low = from_lane(u32(run.start), source), start_high = from_lane(u32(run.start >> 32), source);
            const u32* entries = launch.table + (u64(start_high) << 32 | start_low);
            u32 length = from_lane(run.length, source);
            if (launch.passes == 1) {
                mark_run(entries, length, word, AllRanks{});
            } else {
                mark_run(entries, length, word, SomeRanks{batch.first_rank, launch.bitmap_bytes * 8});
            }
        }
    }
}

// This thread's part of the marks in a share.
__device__ __forceinline__ u32 marks_in(const Share share) {
    u32 first = share.first_bit / 32, last = (share.end_bit - 1) / 32, marks = 0;
    for (u32 word = first + 1 + threadIdx.x; word < last; word += blockDim.x) marks += __popc(bitmap()[word]);
    if (threadIdx.x == 0) {
        u32 first_mask = ~0u << share.first_bit % 32, last_mask = ~0u >> (31 - (share.end_bit - 1) % 32);
        marks += first == last ? __popc(bitmap()[first] & first_mask & last_mask)
                               : __popc(bitmap()[first] & first_mask) + __popc(bitmap()[last] & last_mask);
    }
    return marks;
}

// Counts the bitmap, and adds what is new since `counted` to one depth's `sums`. Only thread 0 keeps `counted`.
__device__ __forceinline__ void count_marks(const Share* shares, const Batch& batch, u64* sums, Count& counted) {
    __syncthreads();
    Count own = {0, 0};
    for (u32 index = batch.first_share; index < batch.end_share; index++) {
        u32 marks = marks_in(shares[index]);
        own = {own.positions + marks * shares[index].weight, own.reduced + marks};
    }
    own = {running_sum(own.positions), running_sum(own.reduced)};
    if (lane() == WARP - 1) {
        atomicAdd(&block_count.positions, own.positions);
        atomicAdd(&block_count.reduced, own.reduced);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicAdd(sums, u64(block_count.positions - counted.positions));
        atomicAdd(sums + 1, u64(block_count.reduced - counted.reduced));
        counted = block_count;
        block_count = {0, 0};
    }
}

// `work` holds the sums, the batches and the shares. A block has any whole number of warps.
extern "C" __global__ void __launch_bounds__(MAX_THREADS) scatter(const Launch launch, u8* work, volatile Signals* signals) {
    const Batch batch = reinterpret_cast<const Batch*>(work + launch.batches_at)[blockIdx.x];
    const Share* shares = reinterpret_cast<const Share*>(work + launch.shares_at);
    u64* sums = reinterpret_cast<u64*>(work) + batch.first_sum;
    if (threadIdx.x == 0) {
        this_round.cost_before[0] = 0;
        block_count = {0, 0};
    }

    // Every thread of the block has the same values in these, and so meets the same barriers.
    u32 next_stage = batch.first_stage, cost_since_signals = 0;
    u32 first_visit = launch.stages[next_stage].first_visit, batch_end = launch.stages[batch.end_stage - 1].end_visit;
    bool has_bitmap = false, has_new_marks = false;
    Count counted = {0, 0};
    while (first_visit < batch_end) {
        bool stop = false;
        if (cost_since_signals >= COST_BETWEEN_SIGNALS) {
            cost_since_signals = 0;
            if (threadIdx.x == blockDim.x - 1) {
                signals->pulse = 1;
                stop = signals->stop != 0;
            }
        }
        u32 end_visit = min(first_visit + runs_per_round() / RUNS_PER_VISIT, batch_end);
        const Visit* visits = launch.visits + first_visit;
        if (!list_runs(launch.table, visits, end_visit - first_visit, batch, stop)) return;
        cost_since_signals += ROUND_COST + this_round.cost_before[runs_per_round()];

        for (; next_stage < batch.end_stage; next_stage++) {
            const Stage stage = launch.stages[next_stage];
            u32 first_run = (max(stage.first_visit, first_visit) - first_visit) * RUNS_PER_VISIT;
            u32 end_run = (min(stage.end_visit, end_visit) - first_visit) * RUNS_PER_VISIT;
            if (this_round.cost_before[first_run] != this_round.cost_before[end_run]) {
                if (!has_bitmap) {
                    for (u32 index = threadIdx.x; index < launch.bitmap_bytes / sizeof(uint4); index += blockDim.x) {
                        dynamic_shared[index] = {0, 0, 0, 0};
                    }
                    __syncthreads();
                }
                mark_runs(launch, visits, batch, first_run, end_run);
                has_bitmap = has_new_marks = true;
            }
            if (stage.end_visit > end_visit) break;
            if (has_new_marks) count_marks(shares, batch, sums + 2 * stage.depth, counted);
            has_new_marks = false;
        }
        first_visit = end_visit;
    }
}
