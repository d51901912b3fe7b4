// What the host hands the kernel. records.rs has the same records, and says what each field means.
#pragma once

using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long long;

struct alignas(16) Visit {
    u64 place_of, label_of, index;
    u32 directory_words;
    u8 doors, first_skipped, end_skipped, mirrored;
};

struct Stage {
    u32 first_visit, end_visit, depth;
};

struct Share {
    u32 first_bit, end_bit, weight;
};

struct alignas(16) Batch {
    uint4 slot_of;
    u32 labels, mirrored_labels;
    u32 first_stage, end_stage;
    u32 first_share, end_share;
    u32 first_rank;
    u32 first_sum;
};

struct Launch {
    const u32* table;
    const Visit* visits;
    const Stage* stages;
    u32 batches_at, shares_at;
    u32 bitmap_bytes;
    u32 passes;
};

struct Signals {
    u32 stop, pulse;
};

static_assert(sizeof(Visit) == 32 && sizeof(Stage) == 12 && sizeof(Share) == 12 && sizeof(Batch) == 48 &&
                  sizeof(Launch) == 40 && sizeof(Signals) == 8,
              "records.rs has these sizes");
