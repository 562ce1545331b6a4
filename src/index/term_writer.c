#include "postgres.h"

#include "miscadmin.h"

#include "index/dictionary.h"
#include "index/term_writer.h"

typedef struct WordTally
{
    uint32 documents;
    uint32 last_document;
} WordTally;

struct TermWriter
{
    Output *output;
    ListWriter *list;
    RecordWriter dictionary;
    StringInfoData payload;

    /* The term. */
    Key key;
    const Key *words;
    uint32 word_count;
    ARRAY_OF(WordTally) tallies;
    StringInfoData word_list;
};

TermWriter *
term_writer_begin(Output *output)
{
    TermWriter *writer = palloc0(sizeof(TermWriter));

    writer->output = output;
    records_begin(&writer->dictionary, output, RECORDS_SORTED);
    writer->list = list_writer_create(output);
    initStringInfo(&writer->payload);
    initStringInfo(&writer->word_list);
    ARRAY_RESERVE(writer->tallies, 1);
    return writer;
}

void
term_writer_start(TermWriter *writer, Key key, const Key *words, uint32 word_count)
{
    writer->key = key;
    writer->words = words;
    writer->word_count = word_count;
    ARRAY_RESERVE(writer->tallies, word_count);
    for (uint32 i = 0; i < word_count; i++)
        writer->tallies.items[i] = (WordTally){0, NO_DOCUMENT};
    list_writer_start(writer->list, word_count > 1);
}

void
term_writer_add(TermWriter *writer, const Occurrence *occurrences, int count)
{
    for (int i = 0; i < count && writer->word_count > 1; i++)
    {
        WordTally *tally = &writer->tallies.items[occurrences[i].variant];

        tally->documents += tally->last_document != occurrences[i].document;
        tally->last_document = occurrences[i].document;
    }
    list_writer_add(writer->list, occurrences, count);
}

/* A word that only deleted documents had keeps its number, but not its text. */
static void
list_words(TermWriter *writer)
{
    StringInfo list = &writer->word_list;

    list->len = 0;
    if (writer->word_count == 1 && !key_equals(writer->words[0], writer->key))
        append_key_change(list, writer->key, writer->words[0]);
    for (uint32 i = 0; i < writer->word_count && writer->word_count > 1; i++)
    {
        uint32 documents = writer->tallies.items[i].documents;

        append_key_change(list, writer->key, documents > 0 ? writer->words[i] : writer->key);
        append_varint(list, documents);
    }
}

void
term_writer_end(TermWriter *writer)
{
    StringInfo payload = &writer->payload;
    uint64 documents = list_writer_documents(writer->list);

    CHECK_FOR_INTERRUPTS();
    if (documents == 0)
        return;
    list_words(writer);

    bool is_inline = list_writer_end(writer->list);

    payload->len = 0;
    append_varint(payload, documents << ENTRY_FLAG_BITS | (is_inline ? ENTRY_IS_INLINE : 0) |
                               (writer->word_list.len > 0 ? ENTRY_HAS_WORDS : 0) |
                               (writer->word_count > 1 ? ENTRY_HAS_VARIANTS : 0));
    if (writer->word_list.len > 0)
        append_varint(payload, writer->word_list.len);
    append_bytes(payload, writer->word_list.data, writer->word_list.len);
    if (is_inline)
        list_writer_append_inline(writer->list, payload);
    else
        append_varint(payload, list_writer_write_rest(writer->list));
    records_add(&writer->dictionary, writer->key, buffer_key(payload));
}

void
term_writer_add_irregular_word(TermWriter *writer, Key key)
{
    records_add(&writer->dictionary, key, (Key){"", 0});
}

void
term_writer_finish(TermWriter *writer)
{
    records_finish(&writer->dictionary, writer->output, SECTION_NAME(SECTION_TERMS));
}
