/* Reads and writes one index's rows of sync_index.chunks. */
#ifndef SYNC_INDEX_INDEX_STORE_H
#define SYNC_INDEX_INDEX_STORE_H

#include "storage/buf.h"
#include "utils/relcache.h"
#include "utils/resowner.h"
#include "utils/snapshot.h"

#include "index/bytes.h"

/* With the other columns, this fills an 8 kB page. */
constexpr int CHUNK_BYTES = 8108;
constexpr int MAX_PINS = 64;

/* A chunk, where it lies in shared buffers. */
typedef struct Pin
{
    uint64 segment;
    int32 number;
    uint32 length;
    const uint8 *data;
    Buffer buffer;
} Pin;

/* In place of a chunk's number: the data is a SegmentInfo, and all its chunks have been sent. */
constexpr int SEGMENT_IS_COMPLETE = PG_INT32_MIN;

typedef void (*ChunkSender)(uint64 segment, int32 number, const void *data, Size length);

typedef struct Store
{
    int32 index;
    Snapshot snapshot;
    MemoryContext context;
    ResourceOwner owner;
    Relation table;
    Relation primary_key; /* open only for writing */
    struct IndexInfo *primary_key_info;
    ChunkSender send;       /* in a parallel worker, which cannot insert */
    StringInfoData scratch; /* for bytes that lie across chunks */
    uint32 pin_mask;
    uint64 used_pins; /* a bit for each */
    Pin pins[MAX_PINS];
} Store;

extern Store *store_open(int32 index, Snapshot snapshot);

/* Sees everything committed, and its own writes. The caller keeps other writers out. */
extern Store *store_open_for_writing(int32 index);

extern void store_close(Store *store);

/* The one place where a chunk can be pinned. */
static inline Pin *
store_slot(Store *store, uint64 segment, uint64 number)
{
    return &store->pins[(segment + number) & store->pin_mask];
}

static inline bool
pin_holds(const Pin *pin, uint64 segment, uint64 number)
{
    return pin->segment == segment && (uint64) pin->number == number;
}

/* Pins a chunk until the next call on the store. Returns NULL if there is none. */
extern const Pin *store_pin(Store *store, uint64 segment, int32 number);

/* Starts some of a segment's bytes on their way from memory, with what pinning them will read. */
extern void store_prefetch(Store *store, uint64 segment, uint64 offset, uint32 length);

/* Says whether few chunks will be read twice from now on, which makes pinning cheaper. */
extern void store_expect_one_pass(Store *store, bool is_one_pass);

/* Reads a chunk anew. Returns what is wrong with it, or NULL and its bytes in `data`. */
extern const char *store_examine(Store *store, uint64 segment, int32 number, StringInfo data);

extern bool store_is_empty(Store *store);

extern void store_insert(Store *store, uint64 segment, int32 number, const void *data, int length);

/* Updates the chunk, or inserts it if there is none. */
extern void store_replace(Store *store, uint64 segment, int32 number, const void *data, int length);

extern void store_remove_segment(Store *store, uint64 segment);
extern void store_remove_all(Store *store);

/* Never 0, and never given before: no rollback or restore brings one back. */
extern uint64 store_random_id(void);

[[noreturn]] extern void store_report_damage(const Store *store, uint64 segment,
                                             const char *problem);

#endif
