/* Decides which terms a word is indexed under. */
#ifndef SYNC_INDEX_TEXT_FORMS_H
#define SYNC_INDEX_TEXT_FORMS_H

#include "text/analyzer.h"
#include "text/dictionaries.h"

typedef struct WordForms
{
    int count;
    Form forms[MAX_TERMS_PER_WORD]; /* the main one first; no two have one term */
} WordForms;

/* Its strings, and some waste, are in the current memory context. */
extern void find_forms(const Dictionaries *dictionaries, Slice spelling, WordForms *result);

#endif
