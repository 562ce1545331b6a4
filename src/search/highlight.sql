CREATE FUNCTION sync_index.highlight(domain text, query text, document text,
                                     max_length integer DEFAULT 300,
                                     max_fragments integer DEFAULT 3, fuzzy boolean DEFAULT false,
                                     field text DEFAULT NULL)
RETURNS text
LANGUAGE c STABLE COST 100 AS 'MODULE_PATHNAME', 'sync_index_highlight';

