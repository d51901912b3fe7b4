// The part of CUDA C++ that the kernel uses, for an ordinary compiler. Each intrinsic follows the PTX manual.
#pragma once

#include <algorithm>
#include <cstdint>

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)
// One block runs at a time.
#define __shared__ static

using std::max;
using std::min;

struct alignas(16) uint4 {
    uint32_t x, y, z, w;
};

struct Dimension {
    uint32_t x;
};

static Dimension threadIdx, blockIdx, blockDim;
static uint4* dynamic_shared;

// Each waits for the rest of its warp or block, which must be on the same line of the kernel.
static const uint32_t* meet_warp(uint32_t mask, uint32_t value, int line);
static bool meet_block(bool vote, int line);

#define __syncthreads() meet_block(false, __LINE__)
#define __syncthreads_or(vote) meet_block(vote, __LINE__)
#define __shfl_sync(mask, value, source) meet_warp(mask, value, __LINE__)[(source) % 32]
#define __shfl_up_sync(mask, value, distance) shuffled_up(meet_warp(mask, value, __LINE__), distance)
#define __ballot_sync(mask, vote) ballot(meet_warp(mask, bool(vote), __LINE__))

inline uint32_t shuffled_up(const uint32_t* lanes, uint32_t distance) {
    uint32_t lane = threadIdx.x % 32;
    return lanes[lane < distance ? lane : lane - distance];
}

inline uint32_t ballot(const uint32_t* lanes) {
    uint32_t votes = 0;
    for (int lane = 0; lane < 32; lane++) votes |= lanes[lane] << lane;
    return votes;
}

// Threads take turns, so these need no locks.
template <class T>
inline void atomicAdd(T* target, T value) {
    *target += value;
}
inline void atomicOr(uint32_t* target, uint32_t value) { *target |= value; }

inline uint32_t __ldg(const uint32_t* source) { return *source; }
inline int __popc(uint32_t bits) { return bits == 0 ? 0 : __builtin_popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }

inline uint32_t __funnelshift_l(uint32_t low, uint32_t high, uint32_t shift) {
    return (uint64_t(high) << 32 | low) << shift % 32 >> 32;
}

inline uint32_t byte_of(uint64_t bytes, uint32_t index) { return bytes >> 8 * index & 255; }

inline uint32_t __dp4a(uint32_t bytes, uint32_t other_bytes, uint32_t sum) {
    for (int index = 0; index < 4; index++) sum += byte_of(bytes, index) * byte_of(other_bytes, index);
    return sum;
}

inline uint32_t __dp2a_lo(uint32_t halves, uint32_t bytes, uint32_t sum) {
    return sum + (halves & 0xffff) * byte_of(bytes, 0) + (halves >> 16) * byte_of(bytes, 1);
}

inline uint32_t __dp2a_hi(uint32_t halves, uint32_t bytes, uint32_t sum) { return __dp2a_lo(halves, bytes >> 16, sum); }

// prmt.b32, in its default mode.
inline uint32_t permute(uint32_t low, uint32_t high, uint32_t picks) {
    uint32_t bytes = 0;
    for (int index = 0; index < 4; index++) {
        uint32_t pick = picks >> 4 * index, byte = byte_of(uint64_t(high) << 32 | low, pick & 7);
        bytes |= (pick & 8 ? (byte >> 7) * 255 : byte) << 8 * index;
    }
    return bytes;
}
