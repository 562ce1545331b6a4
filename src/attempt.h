/* Runs a step that is allowed to fail. */
#ifndef SYNC_INDEX_ATTEMPT_H
#define SYNC_INDEX_ATTEMPT_H

typedef void (*Step)(void *context);

/*
 * Runs the step in a subtransaction, in the caller's memory context. Returns NULL, or its error
 * once its work is rolled back. A cancellation is raised, not returned.
 */
extern ErrorData *attempt(Step step, void *context);

/* The same, but it returns a cancellation too. */
extern ErrorData *attempt_even_if_cancelled(Step step, void *context);

/* The same as attempt, but it rolls back a step that succeeds too, which lets go of the step's
 * locks. */
extern ErrorData *attempt_and_undo(Step step, void *context);

typedef struct Advice
{
    const char *detail; /* may be NULL */
    const char *hint;
    bool replaces_hint;
    const char *sql; /* what the step parses, if the user should see it */
} Advice;

/* Runs the step. An error that is about its SQL or its values is raised with the advice added. */
extern void advise_on_error(Step step, void *context, const Advice *advice);

#endif
