#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "index/champions.h"
#include "search/gather.h"
#include "search/plan.h"

/* The sum of all steps' highest scores stays below 2 to this power. */
constexpr int SCORE_BITS = 30;

/* What a near match can add, against an exact match of the same rarity. */
constexpr double TYPO_WEIGHT = 0.5;

/* A query may gather this many matches, or this many for each document if that is more. */
constexpr int MAX_GATHERED = 16 * 1024 * 1024;
constexpr int MAX_GATHERED_PER_DOCUMENT = 16;

typedef struct Planner
{
    Searcher *searcher;
    const QueryOptions *options;
    double total_weight;
    uint64 gathered;
} Planner;

static Step *plan_clause(Planner *planner, const Clause *clause);

double
inverse_document_frequency(const Searcher *searcher, uint64 documents)
{
    double with = Min(documents, searcher->documents);

    return log1p((searcher->documents - with + 0.5) / (with + 0.5));
}

static const int *
plan_fields(const Planner *planner, int field)
{
    const Scope *scope = planner->searcher->scope;

    if (field == ANY_FIELD)
        return nullptr;

    int *fields = palloc(scope->source_count * sizeof(int));

    for (int i = 0; i < scope->source_count; i++)
    {
        const ScopeSource *source = &scope->sources[i];

        for (fields[i] = source->field_count - 1; fields[i] >= 0; fields[i]--)
            if (source->field_names[fields[i]] &&
                strcmp(source->field_names[fields[i]], planner->options->field_names[field]) == 0)
                break;
    }
    return fields;
}

static void
gather_word(Planner *planner, PlannedWord *word, const int *fields)
{
    Searcher *searcher = planner->searcher;
    uint64 limit = Max(MAX_GATHERED, searcher->stored_documents * MAX_GATHERED_PER_DOCUMENT);

    word->matches = palloc(searcher->view_count * sizeof(Pairs));
    word->documents = 0;
    foreach_view (view, searcher)
        word->documents +=
            gather_frequencies(view, word->clause, fields, &word->matches[view->number]);
    planner->gathered += word->documents;
    if (planner->gathered > limit)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the query expands to too many matches"),
                errdetail("Its words have more than " UINT64_FORMAT " matches in all.", limit),
                errhint("Use fewer or longer prefixes."));
}

static void
look_up(Searcher *searcher, PlannedWord *word, Key term)
{
    uint64 aims[MAX_SEGMENTS];

    word->entries = palloc(searcher->view_count * sizeof(TermEntry));
    foreach_view (view, searcher)
        aims[view->number] = records_aim(&view->dictionary, term);
    foreach_view (view, searcher)
    {
        TermEntry entry = dictionary_find_from(&view->dictionary, aims[view->number], term);

        word->entries[view->number] = entry;
        word->documents += entry.documents;
        if (entry.documents > 0)
            segment_prefetch(&view->segment, entry.postings, 128);
    }
}

static PlannedWord
plan_word(Planner *planner, const Clause *clause, const int *fields)
{
    Searcher *searcher = planner->searcher;
    PlannedWord word = {.clause = clause};

    if (clause->kind == CLAUSE_TERM && clause->alternatives == NIL)
        look_up(searcher, &word, term_of_form(&clause->form));
    if (!word.entries || searcher_hides(searcher))
        gather_word(planner, &word, fields);
    return word;
}

static Step *
new_step(Planner *planner, StepKind kind, double weight)
{
    Step *step = palloc0(sizeof(Step));

    step->kind = kind;
    step->weight = weight;
    planner->total_weight += weight;
    return step;
}

static Step *
plan_words(Planner *planner, const Clause *clause, List *clauses, double boost)
{
    const int *fields = plan_fields(planner, clause->field);
    int count = list_length(clauses);
    PlannedWord *words = palloc(count * sizeof(PlannedWord));
    double rarity = 0;

    for (int i = 0; i < count; i++)
    {
        words[i] = plan_word(planner, list_nth(clauses, i), fields);
        if (words[i].documents == 0)
            return nullptr;
        rarity += inverse_document_frequency(planner->searcher, words[i].documents);
    }

    StepKind kind = count == 1 && words[0].matches ? STEP_LIST
                    : count == 1 && !fields        ? STEP_TERM
                                                   : STEP_PHRASE;
    Step *step = new_step(planner, kind, boost * rarity * (BM25_K1 + 1));

    step->fields = fields;
    step->words = words;
    step->word_count = count;
    return step;
}

static Step *
plan_one_word(Planner *planner, const Clause *clause, double boost)
{
    return plan_words(planner, clause, list_make1(unconstify(Clause *, clause)), boost);
}

/* An exact match gets the highest score of a near one on top of its own, so it ranks first. */
static Step *
plan_typo(Planner *planner, const Clause *clause)
{
    Clause *exact_clause = memcpy(palloc(sizeof(Clause)), clause, sizeof(Clause));

    exact_clause->kind = CLAUSE_TERM;

    Step *exact = plan_one_word(planner, exact_clause, clause->boost);
    Step *near = plan_one_word(planner, clause, clause->boost * TYPO_WEIGHT);

    if (!exact || !near)
        return near;

    Step *group = new_step(planner, STEP_GROUP, 0);

    group->optional = list_make2(exact, near);
    return group;
}

/* Leaves out the clauses that match nothing. */
static List *
plan_clauses(Planner *planner, List *clauses)
{
    List *steps = NIL;
    ListCell *cell;

    foreach (cell, clauses)
    {
        Step *step = plan_clause(planner, lfirst(cell));

        if (step)
            steps = lappend(steps, step);
    }
    return steps;
}

static Step *
plan_group(Planner *planner, const Clause *clause)
{
    Step *step = new_step(planner, STEP_GROUP, 0);

    check_stack_depth();
    step->required = plan_clauses(planner, clause->required);
    if (list_length(step->required) < list_length(clause->required))
        return nullptr;
    step->optional = plan_clauses(planner, clause->optional);
    if (step->required == NIL && step->optional == NIL)
        return nullptr;
    step->excluded = plan_clauses(planner, clause->excluded);
    return step;
}

static Step *
plan_clause(Planner *planner, const Clause *clause)
{
    CHECK_FOR_INTERRUPTS();
    switch (clause->kind)
    {
        case CLAUSE_NOTHING:
            break;
        case CLAUSE_EVERYTHING:
            return new_step(planner, STEP_EVERYTHING, clause->boost);
        case CLAUSE_TERM:
        case CLAUSE_PREFIX:
            return plan_one_word(planner, clause, clause->boost);
        case CLAUSE_TYPO:
            return plan_typo(planner, clause);
        case CLAUSE_PHRASE:
            return plan_words(planner, clause, clause->terms, clause->boost);
        case CLAUSE_GROUP:
            return plan_group(planner, clause);
    }
    return nullptr;
}

static void
prefetch_champions(Searcher *searcher, const PlannedWord *word)
{
    foreach_view (view, searcher)
    {
        const TermEntry *entry = &word->entries[view->number];

        if (entry->documents > 0 && champions_exist(&view->segment, entry))
            segment_prefetch(&view->segment, champions_offset(entry), PREFETCH_BYTES);
    }
}

QueryPlan
plan_query(Searcher *searcher, const Clause *query, const QueryOptions *options)
{
    Planner planner = {searcher, options};
    Step *root = plan_clause(&planner, query);
    int exponent;

    if (root && root->kind == STEP_TERM)
        prefetch_champions(searcher, root->words);
    frexp(planner.total_weight, &exponent);
    return (QueryPlan){root, ldexp(1, SCORE_BITS - exponent)};
}
