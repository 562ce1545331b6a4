-- A named type, because PostgreSQL works out a row of OUT parameters again at every call.
CREATE TYPE sync_index.hit AS (source text, key text, score real);

CREATE FUNCTION sync_index.estimate_rows(internal) RETURNS internal
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'sync_index_estimate_rows';

-- For each statement, PostgreSQL parses a function's defaults twice and then plans them, which is
-- a third of a short search. So a call with no options has a declaration with none.
CREATE FUNCTION sync_index.search(domain text, query text) RETURNS SETOF sync_index.hit
LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'sync_index_search';

-- The varchar keeps such a call from being ambiguous. NULL is cheaper to parse than a value, and
-- is 0 for skip, any for match and false for fuzzy.
CREATE FUNCTION sync_index.search(
    domain varchar, query text, top integer DEFAULT 10, skip integer DEFAULT NULL,
    match text DEFAULT NULL, filter jsonb DEFAULT NULL, sources text[] DEFAULT NULL,
    order_by text DEFAULT NULL, fuzzy boolean DEFAULT NULL)
RETURNS SETOF sync_index.hit
LANGUAGE c STABLE ROWS 10 SUPPORT sync_index.estimate_rows
AS 'MODULE_PATHNAME', 'sync_index_search';

CREATE FUNCTION sync_index.search_rows(
    row_type anyelement, domain text, query text, top integer DEFAULT 10, skip integer DEFAULT 0,
    match text DEFAULT 'any', filter jsonb DEFAULT NULL, sources text[] DEFAULT NULL,
    order_by text DEFAULT NULL, fuzzy boolean DEFAULT false)
RETURNS SETOF anyelement
LANGUAGE c STABLE ROWS 10 SUPPORT sync_index.estimate_rows
AS 'MODULE_PATHNAME', 'sync_index_search_rows';

CREATE FUNCTION sync_index.count_hits(
    domain text, query text, match text DEFAULT 'any', filter jsonb DEFAULT NULL,
    sources text[] DEFAULT NULL, fuzzy boolean DEFAULT false)
RETURNS bigint
LANGUAGE c STABLE COST 1000 AS 'MODULE_PATHNAME', 'sync_index_count_hits';

CREATE FUNCTION sync_index.facets(
    domain text, query text, attribute text, match text DEFAULT 'any', filter jsonb DEFAULT NULL,
    sources text[] DEFAULT NULL, fuzzy boolean DEFAULT false)
RETURNS TABLE (value text, count bigint)
LANGUAGE c STABLE ROWS 20 AS 'MODULE_PATHNAME', 'sync_index_facets';

CREATE FUNCTION sync_index.suggest(domain text, prefix text, top integer DEFAULT 10)
RETURNS TABLE (word text, count bigint)
LANGUAGE c STABLE ROWS 10 SUPPORT sync_index.estimate_rows
AS 'MODULE_PATHNAME', 'sync_index_suggest';

CREATE FUNCTION sync_index.more_like(
    domain text, source text, key text, top integer DEFAULT 10, filter jsonb DEFAULT NULL,
    sources text[] DEFAULT NULL)
RETURNS SETOF sync_index.hit
LANGUAGE c STABLE ROWS 10 SUPPORT sync_index.estimate_rows
AS 'MODULE_PATHNAME', 'sync_index_more_like';

CREATE FUNCTION sync_index.top_terms(
    domain text, query text, top integer DEFAULT 10, match text DEFAULT 'any',
    filter jsonb DEFAULT NULL, sources text[] DEFAULT NULL, fuzzy boolean DEFAULT false)
RETURNS TABLE (word text, count bigint, score real)
LANGUAGE c STABLE ROWS 10 SUPPORT sync_index.estimate_rows
AS 'MODULE_PATHNAME', 'sync_index_top_terms';

