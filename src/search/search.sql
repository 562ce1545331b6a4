-- A named type, because PostgreSQL works out a row of OUT parameters again at every call.
CREATE TYPE sync_index.hit AS (source text, key text, score real);

CREATE FUNCTION sync_index.search(domain text, query text, top integer DEFAULT 10,
                                  skip integer DEFAULT 0, match text DEFAULT 'any')
RETURNS SETOF sync_index.hit
LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'sync_index_search';

