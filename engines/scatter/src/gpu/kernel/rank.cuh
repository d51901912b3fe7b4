// From a table entry to its rank in a batch, four tiles to a register.
#pragma once

#include "records.cuh"

#ifdef __CUDACC__
// Picks a byte of `high:low` for each of the low four nibbles of `picks`. A nibble of 8 or more gives eight copies of
// that byte's top bit, which `__byte_perm` would mask away.
__device__ __forceinline__ u32 permute(u32 low, u32 high, u32 picks) {
    u32 bytes;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(low), "r"(high), "r"(picks));
    return bytes;
}
#endif

// Eight bytes: one for each nibble of a 32-bit word, the lowest first.
struct Eight {
    u32 first, last;
};

// Looks each nibble up in sixteen bytes. All are under 128, so the half that does not hold a nibble's byte gives 0.
__device__ __forceinline__ Eight look_up(uint4 bytes, u32 nibbles) {
    u32 upper = nibbles ^ 0x88888888;
    return {permute(bytes.x, bytes.y, nibbles) + permute(bytes.z, bytes.w, upper),
            permute(bytes.x, bytes.y, nibbles >> 16) + permute(bytes.z, bytes.w, upper >> 16)};
}

// How one word's entries become slots.
struct Relabelling {
    uint4 slot_of_place;
    u32 tile_order;
};

__device__ __forceinline__ Relabelling relabelling(uint4 slot_of_label, u64 label_of_place, bool mirrored) {
    constexpr u32 AS_STORED = 0x3210, PARTNERS_EXCHANGED = 0x2301;
    Eight low = look_up(slot_of_label, u32(label_of_place)), high = look_up(slot_of_label, u32(label_of_place >> 32));
    return {{low.first, low.last, high.first, high.last}, mirrored ? PARTNERS_EXCHANGED : AS_STORED};
}

// A comparison of bytes leaves its answer in this bit, so digits and ranks are kept multiplied by it.
constexpr u32 RANK_SCALE = 16;
constexpr u32 ANSWERS = RANK_SCALE * 0x01010101;

// RANK_SCALE in each byte of `slots` that is at least that byte of `others`.
__device__ __forceinline__ u32 at_least(u32 slots, u32 others) { return (slots - others + ANSWERS) & ANSWERS; }

// Each slot, less the number of lesser slots before it in the same register.
__device__ __forceinline__ u32 digits_among(u32 slots) {
    // The shifts bring in zeros, which every slot is at least: three for the first byte, two and one for the next.
    constexpr u32 ZEROS_COUNTED = RANK_SCALE * 0x00010203;
    return slots * RANK_SCALE + ZEROS_COUNTED - at_least(slots, slots << 8) - at_least(slots, slots << 16) -
           at_least(slots, slots << 24);
}

// RANK_SCALE times the Lehmer number of an entry's slots, plus `offset`. The digits have the radices 10 down to 3.
__device__ __forceinline__ u32 scaled_rank(u32 entry, const Relabelling& word, u32 offset) {
    Eight slots = look_up(word.slot_of_place, entry);
    u32 first = permute(slots.first, 0, word.tile_order), last = permute(slots.last, 0, word.tile_order);
    u32 first_digits = digits_among(first);
    u32 last_digits = digits_among(last) - at_least(last, first) - at_least(last, permute(first, 0, 0x0321)) -
                      at_least(last, permute(first, 0, 0x1032)) - at_least(last, permute(first, 0, 0x2103));
    // The strides are 9 * 20160, 20160, 2520, 360, 60, 12, 3 and 1.
    u32 rank = __dp4a(last_digits, 60u | 12u << 8 | 3u << 16 | 1u << 24, offset);
    rank = __dp2a_hi(2520u | 360u << 16, first_digits, rank);
    return __dp2a_lo(9u | 1u << 16, first_digits, 0u) * 20160 + rank;
}
