CREATE TYPE sync_index.run AS (
    id bigint,
    domain text,
    kind text,
    state text,
    started_at timestamptz,
    finished_at timestamptz,
    read bigint,
    inserted bigint,
    updated bigint,
    unchanged bigint,
    failed bigint,
    deleted bigint,
    rescanned text[],
    deferred bigint,
    conflicts bigint,
    documents bigint, -- in the index afterwards
    sources jsonb,    -- the counts of each
    error text
);

CREATE SEQUENCE sync_index.run_id;

-- Each domain's latest runs, in a ring.
CREATE TABLE sync_index.run_log (
    domain_id integer,
    place integer,
    LIKE sync_index.run,
    PRIMARY KEY (domain_id, place)
);

-- The rows that could not be indexed.
CREATE TABLE sync_index.row_error (
    domain_id integer,
    source_id integer,
    number integer,
    key text NOT NULL,
    sqlstate text NOT NULL,
    message text NOT NULL,
    run bigint NOT NULL,
    failed_at timestamptz NOT NULL,
    PRIMARY KEY (domain_id, source_id, number)
);

SELECT pg_catalog.pg_extension_config_dump('sync_index.row_error', '');
SELECT pg_catalog.pg_extension_config_dump('sync_index.run_id', '');
SELECT pg_catalog.pg_extension_config_dump('sync_index.run_log', '');

CREATE VIEW sync_index.runs WITH (security_barrier) AS
SELECT r.id, r.domain, r.kind, r.state, r.started_at, r.finished_at, r.read, r.inserted, r.updated,
       r.unchanged, r.failed, r.deleted, r.rescanned, r.deferred, r.conflicts, r.documents,
       r.sources, r.error
FROM sync_index.run_log r JOIN sync_index.own_domain d ON d.id = r.domain_id;

GRANT SELECT ON sync_index.runs TO PUBLIC;

CREATE FUNCTION sync_index.purge_runs(older_than interval, domain text DEFAULT NULL)
    RETURNS SETOF sync_index.run LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_purge_runs';

CREATE FUNCTION sync_index.build(domain text, params jsonb DEFAULT NULL)
    RETURNS sync_index.run LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_build';

CREATE FUNCTION sync_index.sync(domain text, params jsonb DEFAULT NULL, rescan boolean DEFAULT false)
    RETURNS sync_index.run LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_sync';

CREATE FUNCTION sync_index.drop_data(domain text)
    RETURNS sync_index.run LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_drop_data';

CREATE FUNCTION sync_index.optimize(domain text)
    RETURNS sync_index.run LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_optimize';

CREATE FUNCTION sync_index.verify(domain text)
    RETURNS TABLE (source text, key text, problem text)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'sync_index_verify';

-- What a run adds to the conditions of post_sql.
CREATE FUNCTION sync_index.was_read(version xid) RETURNS boolean
    LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'sync_index_was_read';

