/* Keeps the words with the highest scores. Ties go by the words' bytes. */
#ifndef SYNC_INDEX_SEARCH_BEST_WORDS_H
#define SYNC_INDEX_SEARCH_BEST_WORDS_H

#include "index/arrays.h"
#include "index/bytes.h"

constexpr int MAX_BEST_WORDS = 10000;

typedef struct BestWord
{
    Key word;
    double score;
    int64 count;
} BestWord;

typedef struct BestWords
{
    Size wanted;
    double minimum;           /* a lower score cannot enter */
    ARRAY_OF(BestWord) words; /* best first */
} BestWords;

/* Raises past MAX_BEST_WORDS. ALL_HITS stands for that many. */
extern BestWords best_words_create(int64 top);

/* Copies the word. One that is offered twice keeps its higher score. A score of 0 is ignored. */
extern void best_words_offer(BestWords *best, BestWord word);

#endif
