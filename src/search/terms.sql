-- Both take the domain's language if one is named, and otherwise `language`.

CREATE FUNCTION sync_index.terms(document text, language regconfig DEFAULT 'pg_catalog.english',
                                 domain text DEFAULT NULL)
RETURNS TABLE ("position" integer, word text, term text, is_stop_word boolean)
LANGUAGE c STABLE ROWS 100 AS 'MODULE_PATHNAME', 'sync_index_terms';

CREATE FUNCTION sync_index.explain_query(query text,
                                         language regconfig DEFAULT 'pg_catalog.english',
                                         domain text DEFAULT NULL, match text DEFAULT 'any',
                                         fuzzy boolean DEFAULT false)
RETURNS text
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'sync_index_explain_query';

