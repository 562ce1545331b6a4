#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "index/deletes.h"
#include "index/remote.h"
#include "index/tiers.h"
#include "index/writer_state.h"

constexpr int MARKS_BYTES = DOCUMENTS_PER_DELETES_PAGE / 8;

typedef enum MessageKind
{
    MESSAGE_CHUNK,
    MESSAGE_SEEN,
    MESSAGE_DELETED
} MessageKind;

/* Its data follows. Marks are for one page of a stored segment, which goes by its position. */
typedef struct Message
{
    uint64 segment;
    int32 number;
    MessageKind kind;
} Message;

static shm_mq_handle *to_leader;

static void
send_message(Message message, const void *data, Size length)
{
    shm_mq_iovec pieces[] = {{(const char *) &message, sizeof(message)}, {data, length}};

    if (shm_mq_sendv(to_leader, pieces, lengthof(pieces), false, false) != SHM_MQ_SUCCESS)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the leader of the parallel run has gone"));
}

static void
send_chunk(uint64 segment, int32 number, const void *data, Size length)
{
    send_message((Message){segment, number, MESSAGE_CHUNK}, data, length);
}

IndexWriter *
remote_begin(int32 index, Analyzer *analyzer, Size memory, RemoteStart *start, shm_mq_handle *queue)
{
    IndexWriter *writer =
        writer_begin(index, analyzer, memory, &(Manifest){start->segments, start->count});

    to_leader = queue;
    writer->store->send = send_chunk;
    return writer;
}

static void
send_marks(const IndexWriter *writer, const Marks *marks, MessageKind kind)
{
    for (int i = 0; i < writer->stored.count; i++)
        for (uint32 page = 0; page < deletes_page_count(&writer->stored.segments[i].info); page++)
            if (marks[i][page])
                send_message((Message){i, (int32) page, kind}, marks[i][page], MARKS_BYTES);
}

void
remote_finish(IndexWriter *writer)
{
    if (writer->batch->documents.count > 0)
        writer_write_batch(writer);
    send_marks(writer, writer->seen, MESSAGE_SEEN);
    send_marks(writer, writer->deleted, MESSAGE_DELETED);
    index_writer_discard(writer);
}

void
remote_prepare(IndexWriter *writer)
{
    if (batch_memory(writer->batch) > writer->memory / 8 && writer->batch->documents.count > 0)
        writer_make_room(writer);
}

void
remote_describe(const IndexWriter *writer, RemoteStart *start)
{
    start->count = writer->stored.count;
    for (int i = 0; i < start->count; i++)
        start->segments[i] = writer->stored.segments[i].info;
}

static void
add_marks(uint64 **page, const uint64 *marks)
{
    if (*page == nullptr)
        *page = palloc0(MARKS_BYTES);
    for (Size i = 0; i < MARKS_BYTES / sizeof(uint64); i++)
        (*page)[i] |= marks[i];
}

void
remote_receive(IndexWriter *writer, const void *bytes, Size length)
{
    MemoryContext caller = MemoryContextSwitchTo(writer->context);
    const Message *message = bytes;
    const void *data = message + 1;

    length -= sizeof(Message);
    writer->has_deleted |= message->kind == MESSAGE_DELETED;
    if (message->kind != MESSAGE_CHUNK)
    {
        Marks *marks = message->kind == MESSAGE_SEEN ? writer->seen : writer->deleted;

        add_marks(&marks[message->segment][message->number], data);
    }
    else if (message->number == SEGMENT_IS_COMPLETE)
        writer->received = lappend(writer->received, memcpy(palloc(length), data, length));
    else
        store_insert(writer->store, message->segment, message->number, data, (int) length);
    MemoryContextSwitchTo(caller);
}

void
remote_adopt(IndexWriter *writer)
{
    MemoryContext caller = MemoryContextSwitchTo(writer->context);

    foreach_ptr (SegmentInfo, info, writer->received)
    {
        writer_add_segment(writer, *info);
        tiers_merge_during_run(writer->store, &writer->written, writer->memory);
    }
    writer->received = NIL;
    MemoryContextSwitchTo(caller);
}
