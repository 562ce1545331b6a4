/* A query whose words have been looked up in every segment, and weighted by their rarity. */
#ifndef SYNC_INDEX_SEARCH_PLAN_H
#define SYNC_INDEX_SEARCH_PLAN_H

#include "index/dictionary.h"
#include "index/pairs.h"
#include "search/query.h"
#include "search/searcher.h"

typedef enum StepKind
{
    STEP_EVERYTHING,
    STEP_TERM,   /* one stored list of postings */
    STEP_LIST,   /* matches that were gathered beforehand */
    STEP_PHRASE, /* reads positions: a phrase, or a term in one field */
    STEP_GROUP
} StepKind;

typedef struct PlannedWord
{
    const Clause *clause;
    TermEntry *entries; /* for each view, if it is a single term */
    Pairs *matches;     /* for each view, if they were gathered */
    uint64 documents;
} PlannedWord;

/* A step that can match nothing is NULL. */
typedef struct Step
{
    StepKind kind;
    double weight;     /* its highest score */
    const int *fields; /* as view_weigh takes them */
    PlannedWord *words;
    int word_count;
    List *required;
    List *optional;
    List *excluded;
} Step;

typedef struct QueryPlan
{
    Step *root;

    /* Scores are added as integers, in these parts of 1, so that the order makes no difference. */
    double scale;
} QueryPlan;

extern QueryPlan plan_query(Searcher *searcher, const Clause *query, const QueryOptions *options);

extern double inverse_document_frequency(const Searcher *searcher, uint64 documents);

#endif
