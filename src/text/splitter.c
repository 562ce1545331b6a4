#include "postgres.h"

#include <unicode/ubrk.h>

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "cpu.h"
#include "text/characters.h"
#include "text/splitter.h"

#ifdef HAVE_AVX2_PATH
#include <immintrin.h>
#endif

/* A batch ends once it has this many words; the rest of the array is room for one more step. */
constexpr int BATCH_GOAL = 256;
constexpr int BLOCK_BYTES = 64;

constexpr int MAX_NAME_CHARACTERS = 4;

/* The least that a character takes, in the scripts that are written without spaces. */
constexpr int CHARACTER_BYTES = 3;

static_assert(BATCH_GOAL + MAX_BREAK_BYTES / CHARACTER_BYTES <= MAX_BATCH_WORDS,
              "a step overflows a batch");

static inline void
add_word(Splitter *splitter, uint32 start, uint32 end, WordKind kind)
{
    splitter->words[splitter->count++] = (Word){start, end - start, kind};
}

static inline uint32
skip_marks(Slice text, uint32 at)
{
    for (Character next; (next = character_at(text, at)).class == CHARACTER_MARK;)
        at = next.end;
    return at;
}

/* A lone letter keeps a following ++ or #, so that C, C++ and C# are three words. */
static uint32
skip_language_suffix(Slice text, Character first, uint32 at)
{
    Character second = character_at(text, first.end);

    if (first.class == CHARACTER_PLUS && second.class == CHARACTER_PLUS)
        return second.end;
    if (first.class == CHARACTER_HASH && second.class != CHARACTER_LETTER)
        return first.end;
    return at;
}

/* Letters and digits, with the dots that stand between digits. */
static uint32
end_of_spaced_word(Slice text, Character first)
{
    CharacterClass last = first.class;
    bool is_lone_letter = first.class == CHARACTER_LETTER;

    for (uint32 at = first.end;;)
    {
        Character next = character_at(text, at);

        if (next.class == CHARACTER_LETTER || next.class == CHARACTER_DIGIT)
        {
            last = next.class;
            is_lone_letter = false;
        }
        else if (next.class == CHARACTER_DOT)
        {
            if (last != CHARACTER_DIGIT || character_at(text, next.end).class != CHARACTER_DIGIT)
                return at;
        }
        else if (next.class != CHARACTER_MARK)
            return is_lone_letter ? skip_language_suffix(text, next, at) : at;
        at = next.end;
    }
}

int
find_word_ends(Slice run, uint32 ends[MAX_BREAK_BYTES])
{
    static UBreakIterator *breaker;
    UErrorCode status = U_ZERO_ERROR;
    UText source = UTEXT_INITIALIZER;
    int32 length = Min(run.length, MAX_BREAK_BYTES);
    int count = 0;

    if (length < run.length)
        U8_SET_CP_START((const uint8 *) run.bytes, 0, length);
    if (breaker == nullptr)
        breaker = ubrk_open(UBRK_WORD, "", nullptr, 0, &status);
    check_icu(status);
    utext_openUTF8(&source, run.bytes, length, &status);
    ubrk_setUText(breaker, &source, &status);
    utext_close(&source);
    check_icu(status);
    for (int32 end; (end = ubrk_next(breaker)) != UBRK_DONE;)
        ends[count++] = end;

    /* A short run that falls into single characters is a name, or a word that ICU lacks. */
    if (count <= MAX_NAME_CHARACTERS && count * CHARACTER_BYTES == run.length)
    {
        ends[0] = run.length;
        return 1;
    }

    /* The words just before a cut were found without what follows them. */
    return length < run.length ? count - count / 8 : count;
}

static uint32
split_unspaced(Splitter *splitter, uint32 start)
{
    uint32 ends[MAX_BREAK_BYTES];
    uint32 end = start;

    while (end - start <= MAX_BREAK_BYTES)
    {
        Character next = character_at(splitter->text, end);

        if (next.class != CHARACTER_UNSPACED && next.class != CHARACTER_MARK)
            break;
        end = next.end;
    }

    int count = find_word_ends((Slice){splitter->text.bytes + start, end - start}, ends);

    end = start;
    for (int i = 0; i < count; i++)
    {
        if (character_at(splitter->text, end).class == CHARACTER_UNSPACED)
            add_word(splitter, end, start + ends[i], WORD_PLAIN);
        end = start + ends[i];
    }
    return end;
}

static uint32
split_cjk(Splitter *splitter, uint32 start, Character first)
{
    uint32 end = skip_marks(splitter->text, first.end);
    Character second = character_at(splitter->text, end);

    add_word(splitter, start, end, WORD_CHARACTER);
    if (second.class == CHARACTER_CJK)
        add_word(splitter, start, skip_marks(splitter->text, second.end), WORD_PAIR);
    return end;
}

/* Takes what begins at the next character. This is the whole of the rules. */
static void
split_step(Splitter *splitter)
{
    uint32 start = splitter->at;
    Character first = character_at(splitter->text, start);

    switch (first.class)
    {
        case CHARACTER_LETTER:
        case CHARACTER_DIGIT:
            splitter->at = end_of_spaced_word(splitter->text, first);
            add_word(splitter, start, splitter->at, WORD_PLAIN);
            break;
        case CHARACTER_SYMBOL:
            splitter->at = skip_marks(splitter->text, first.end);
            add_word(splitter, start, splitter->at, WORD_PLAIN);
            break;
        case CHARACTER_CJK:
            splitter->at = split_cjk(splitter, start, first);
            break;
        case CHARACTER_UNSPACED:
            splitter->at = split_unspaced(splitter, start);
            break;
        default:
            splitter->at = first.end;
    }
}

static inline bool
batch_is_open(const Splitter *splitter)
{
    return splitter->count < BATCH_GOAL && splitter->at < splitter->text.length;
}

#ifdef HAVE_AVX2_PATH

/* One bit for each byte of a block. */
typedef struct BlockMasks
{
    uint64 letters;
    uint64 digits;
    uint64 dots;
    uint64 suffixes; /* + and # */
    uint64 wide;     /* not ASCII */
} BlockMasks;

AVX2_FUNCTION static inline uint64
bytes_between(__m256i bytes, char low, char high)
{
    __m256i shifted = _mm256_add_epi8(bytes, _mm256_set1_epi8(PG_INT8_MAX - high));
    __m256i limit = _mm256_set1_epi8(PG_INT8_MAX - (high - low) - 1);

    return (uint32) _mm256_movemask_epi8(_mm256_cmpgt_epi8(shifted, limit));
}

AVX2_FUNCTION static inline BlockMasks
classify_block(const char *block)
{
    BlockMasks masks = {};

    for (int half = 0; half < BLOCK_BYTES; half += sizeof(__m256i))
    {
        __m256i bytes = _mm256_loadu_si256((const __m256i *) (block + half));
        __m256i lower = _mm256_or_si256(bytes, _mm256_set1_epi8('a' ^ 'A'));
        __m256i hash_as_plus = _mm256_or_si256(bytes, _mm256_set1_epi8('#' ^ '+'));

        masks.letters |= bytes_between(lower, 'a', 'z') << half;
        masks.digits |= bytes_between(bytes, '0', '9') << half;
        masks.dots |= bytes_between(bytes, '.', '.') << half;
        masks.suffixes |= bytes_between(hash_as_plus, '+', '+') << half;
        masks.wide |= (uint64) (uint32) _mm256_movemask_epi8(bytes) << half;
    }
    return masks;
}

/*
 * Takes the runs of ASCII letters and digits that end, within one block, before any byte whose
 * part depends on the rules. Returns false if split_step has to take the next word.
 */
AVX2_FUNCTION static inline bool
split_block(Splitter *splitter)
{
    const uint64 last_byte = UINT64CONST(1) << (BLOCK_BYTES - 1);
    uint32 base = splitter->at;
    const char *block = splitter->text.bytes + base;
    char padded[BLOCK_BYTES] = {};

    if (splitter->text.length - base < BLOCK_BYTES)
        block = memcpy(padded, block, splitter->text.length - base);

    BlockMasks masks = classify_block(block);
    uint64 inside = masks.letters | masks.digits;
    uint64 hard = masks.wide | (masks.suffixes & masks.letters << 1) |
                  (masks.dots & masks.digits << 1 & ((masks.digits | masks.wide) >> 1 | last_byte));
    uint64 before_hard = (hard - 1) & ~hard;
    uint64 starts = inside & ~(inside << 1);
    uint64 ends = ~inside & inside << 1 & before_hard;
    Word *word = splitter->words + splitter->count;

    splitter->count += _mm_popcnt_u64(ends);
    for (; ends != 0; ends = _blsr_u64(ends), starts = _blsr_u64(starts))
    {
        uint32 start = _tzcnt_u64(starts);

        *word++ = (Word){base + start, _tzcnt_u64(ends) - start, WORD_PLAIN};
    }
    splitter->at += _tzcnt_u64(starts | hard);
    return hard == 0 && splitter->at > base;
}

AVX2_FUNCTION static void
split_blocks(Splitter *splitter)
{
    while (batch_is_open(splitter) && split_block(splitter))
        ;
}

#endif

int
splitter_next(Splitter *splitter)
{
    [[maybe_unused]] bool vectorize = cpu_use_avx2();

    splitter->count = 0;
    while (batch_is_open(splitter))
    {
        CHECK_FOR_INTERRUPTS();
#ifdef HAVE_AVX2_PATH
        if (vectorize && !IS_HIGHBIT_SET(splitter->text.bytes[splitter->at]))
            split_blocks(splitter);
#endif
        if (batch_is_open(splitter))
            split_step(splitter);
    }
    return splitter->count;
}
