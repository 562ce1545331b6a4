/*
 * Changes an index, in the caller's transaction. The caller holds a lock that keeps other writers
 * of the same index out, and an active snapshot that sees the last writer's commit.
 *
 * A writer remembers which documents it has *seen*: those put, compared or kept since it began.
 */
#ifndef SYNC_INDEX_INDEX_WRITER_H
#define SYNC_INDEX_INDEX_WRITER_H

#include "index/document.h"
#include "text/analyzer.h"

typedef struct IndexWriter IndexWriter;

typedef enum Verdict
{
    VERDICT_NEW,       /* no live document has the key */
    VERDICT_CHANGED,   /* one has, with another signature */
    VERDICT_UNCHANGED, /* one has, with this signature */
    VERDICT_SEEN       /* this writer has seen the key before; nothing was done */
} Verdict;

typedef struct IndexSize
{
    int64 documents; /* live */
    int64 deleted;   /* not yet merged away */
    int64 bytes;
    int32 segments;
} IndexSize;

typedef void (*DamageVisitor)(int64 segment, const char *problem, void *context);

/* Lives in the current memory context, and uses about `memory` bytes at most, merges included. */
extern IndexWriter *index_writer_begin(int32 index, Analyzer *analyzer, Size memory);

/*
 * Indexes the document if it is new or changed. `key_is_fresh` promises that this writer has not
 * been given the key before, which spares a look-up in what it has written.
 */
extern Verdict index_writer_put(IndexWriter *writer, const Document *document, bool key_is_fresh);

/* What index_writer_put would return. It marks a stored document as seen and indexes nothing. */
extern Verdict index_writer_compare(IndexWriter *writer, const Document *document);

/* Marks the key's document as seen, if it is not yet. Returns whether there is one. */
extern bool index_writer_keep(IndexWriter *writer, int32 source, Key key);

/* Deletes the key's document unless it was seen. Returns whether it deleted one. */
extern bool index_writer_delete_unseen(IndexWriter *writer, int32 source, Key key);

/* Deletes the source's unseen documents and returns how many. `visit` may be NULL. */
extern int64 index_writer_sweep(IndexWriter *writer, int32 source, KeyVisitor visit, void *context);

/* Visits the key of each live document, stored before the writer began, with this joined row. */
extern void index_writer_owners(IndexWriter *writer, int32 source, uint16 join, Key joined_key,
                                KeyVisitor visit, void *context);

/* Visits the keys of a join's stored rows. It may repeat one, or give one that has been deleted. */
extern void index_writer_joined_keys(IndexWriter *writer, int32 source, uint16 join,
                                     KeyVisitor visit, void *context);

/* Stores the changes, then merges: by tiers, or to one segment with no deleted documents. */
extern void index_writer_finish(IndexWriter *writer, bool merge_all);

/* Ends the writer and stores nothing. It is for a writer that has had no put. */
extern void index_writer_discard(IndexWriter *writer);

/* Removes every segment without reading it, so that it works on a damaged index. */
extern void index_clear(int32 index);

extern IndexSize index_size(int32 index);

/* Reads every segment whole and visits those that are damaged. Returns whether all are sound. */
extern bool index_check(int32 index, DamageVisitor visit, void *context);

#endif
