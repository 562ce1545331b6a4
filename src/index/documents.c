#include "postgres.h"

#include "index/documents.h"

void
documents_begin(DocumentWriter *writer, Output *output)
{
    writer->output = output;
    records_begin(&writer->records, output, RECORDS_UNSORTED);
    spool_init(&writer->lengths, output);
    spool_init(&writer->sources, output);
}

static void
end_source_run(DocumentWriter *writer)
{
    append64(spool_buffer(&writer->sources), writer->records.count << 32 | (uint32) writer->source);
}

void
documents_add(DocumentWriter *writer, int32 source, Key key, Key details, ShortFloat length)
{
    uint8 length_bytes[sizeof(length)];

    if (writer->records.count > 0 && source != writer->source)
        end_source_run(writer);
    writer->source = source;
    records_add(&writer->records, key, details);
    store16(length_bytes, length);
    append_bytes(spool_buffer(&writer->lengths), length_bytes, sizeof(length));
    if (length > 0)
        writer->output->info.total_length += short_float_decode(length);
}

void
documents_finish(DocumentWriter *writer)
{
    Output *output = writer->output;

    output->info.documents = writer->records.count;
    end_source_run(writer);
    records_finish(&writer->records, output, SECTION_NAME(SECTION_DOCUMENTS));
    spool_drain_as_section(&writer->lengths, output, SECTION_NAME(SECTION_LENGTHS),
                           output->info.documents);
    spool_drain_as_section(&writer->sources, output, SECTION_NAME(SECTION_SOURCES),
                           spool_size(&writer->sources) / sizeof(uint64));
}

void
documents_open(RecordCursor *cursor, Segment *segment)
{
    records_open(cursor, segment, &segment->sections[SECTION_DOCUMENTS], RECORDS_UNSORTED);
}

uint64
documents_signature(const RecordCursor *cursor)
{
    return load64(segment_bytes(cursor->segment, cursor->payload, sizeof(uint64)));
}

SourceRun
segment_source_run(Segment *segment, uint32 document)
{
    const Section *section = &segment->sections[SECTION_SOURCES];
    Array runs = segment_array(segment, section->offset, section->length);
    SourceRun run = {0, 0, 0};

    for (uint64 low = 0, high = section->count; low < high;)
    {
        uint64 middle = low + (high - low) / 2;
        uint64 entry = load64(array_at(&runs, middle * sizeof(uint64)));

        if (entry >> 32 <= document)
        {
            low = middle + 1;
            run.from = entry >> 32;
        }
        else
        {
            high = middle;
            run.to = entry >> 32;
            run.source = (int32) entry;
        }
    }
    if (run.to <= document || run.to > segment->info.documents)
        segment_damaged(segment, "a document has no source");
    return run;
}
