-- The sources that sync sets carry.
CREATE TABLE sync_index.exchange_source (
    domain_id integer,
    source_id integer,
    ignored sync_index.column_ref[] NOT NULL,
    ignored_names text[] NOT NULL, -- so that a column that is dropped and added again stays ignored
    include_bytea boolean NOT NULL,
    shared sync_index.column_ref[] NOT NULL,
    fingerprint bigint NOT NULL,
    PRIMARY KEY (domain_id, source_id)
);

-- This database's name in a domain's sets, and the others that it has had sets from.
CREATE TABLE sync_index.exchange_origin (
    domain_id integer,
    origin uuid,
    position bigint NOT NULL,
    marks bigint[] NOT NULL,   -- pairs of an exported position and a random token
    imported_at timestamptz,
    home bigint,               -- names the database; this and the rest are NULL for the others
    purged_before timestamptz,
    last_xid bigint,           -- the last transaction that brought the journal up to date
    PRIMARY KEY (domain_id, origin)
);

-- The latest entry of each row.
CREATE TABLE sync_index.journal (
    domain_id integer,
    source_id integer NOT NULL,
    position bigint NOT NULL,
    signature bigint NOT NULL, -- of the local row, which triggers may have changed from the entry
    journaled_at timestamptz NOT NULL,
    key_hash bigint NOT NULL,
    guid uuid,
    key text,                  -- NULL once the row is deleted
    entry jsonb,               -- NULL while another row refers to it and it is yet to be read
    PRIMARY KEY (domain_id, guid)
);
CREATE INDEX journal_key ON sync_index.journal (domain_id, source_id, key_hash);
CREATE INDEX journal_position ON sync_index.journal (domain_id, position);

-- Entries that have arrived and are not yet applied in full.
CREATE TABLE sync_index.waiting_entry (
    domain_id integer,
    guid uuid,
    source_id integer NOT NULL,
    entry jsonb NOT NULL,
    waits_for uuid,
    unfilled integer NOT NULL, -- references left NULL in a row that is otherwise applied
    sqlstate text,             -- NULL unless it failed
    reason text NOT NULL,
    run bigint,
    since timestamptz NOT NULL,
    PRIMARY KEY (domain_id, guid)
);
CREATE INDEX waiting_entry_cause ON sync_index.waiting_entry (domain_id, waits_for);

CREATE TABLE sync_index.lost_entry (
    domain_id integer,
    guid uuid,
    version text, -- its first part, which is enough to tell it from the row's others
    source_id integer NOT NULL,
    loser jsonb NOT NULL,
    winner jsonb NOT NULL,
    noticed_at timestamptz NOT NULL,
    PRIMARY KEY (domain_id, guid, version)
);

SELECT pg_catalog.pg_extension_config_dump('sync_index.exchange_source', '');
SELECT pg_catalog.pg_extension_config_dump('sync_index.exchange_origin', '');
SELECT pg_catalog.pg_extension_config_dump('sync_index.journal', '');
SELECT pg_catalog.pg_extension_config_dump('sync_index.waiting_entry', '');
SELECT pg_catalog.pg_extension_config_dump('sync_index.lost_entry', '');

CREATE VIEW sync_index.guids WITH (security_barrier) AS
SELECT d.name AS domain, s.name AS source, j.guid, j.key
FROM sync_index.journal j
JOIN sync_index.own_domain d ON d.id = j.domain_id
JOIN sync_index.source_definition s ON (s.domain_id, s.id) = (j.domain_id, j.source_id)
WHERE j.key IS NOT NULL;

CREATE VIEW sync_index.origins WITH (security_barrier) AS
SELECT d.name AS domain, o.origin, o.home IS NOT NULL AS is_local, o.position AS until,
       o.imported_at
FROM sync_index.exchange_origin o JOIN sync_index.own_domain d ON d.id = o.domain_id;

CREATE VIEW sync_index.waiting WITH (security_barrier) AS
SELECT d.name AS domain, s.name AS source, w.guid,
       CASE WHEN w.sqlstate IS NULL THEN 'deferred' ELSE 'failed' END AS state, w.reason,
       w.waits_for, w.entry, w.since
FROM sync_index.waiting_entry w
JOIN sync_index.own_domain d ON d.id = w.domain_id
JOIN sync_index.source_definition s ON (s.domain_id, s.id) = (w.domain_id, w.source_id);

CREATE VIEW sync_index.conflicts WITH (security_barrier) AS
SELECT d.name AS domain, s.name AS source, c.guid, j.key, c.loser, c.winner, c.noticed_at
FROM sync_index.lost_entry c
JOIN sync_index.own_domain d ON d.id = c.domain_id
JOIN sync_index.source_definition s ON (s.domain_id, s.id) = (c.domain_id, c.source_id)
LEFT JOIN sync_index.journal j ON (j.domain_id, j.guid) = (c.domain_id, c.guid);

GRANT SELECT ON sync_index.guids, sync_index.origins, sync_index.waiting, sync_index.conflicts
    TO PUBLIC;

CREATE FUNCTION sync_index.enable_sync_sets(
    domain text, source text, ignore text[] DEFAULT NULL, include_bytea boolean DEFAULT NULL,
    shared text[] DEFAULT NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_enable_sync_sets';

CREATE FUNCTION sync_index.disable_sync_sets(domain text, source text DEFAULT NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_disable_sync_sets';

CREATE FUNCTION sync_index.export_sync_set(domain text, since bigint DEFAULT 0)
    RETURNS SETOF jsonb LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_export_sync_set';

-- The entries are an array, or a table given as its name or as a regclass.
CREATE FUNCTION sync_index.import_sync_set(domain text, entries anycompatible)
    RETURNS sync_index.run LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_import_sync_set';

CREATE FUNCTION sync_index.new_origin(domain text)
    RETURNS uuid LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_new_origin';

CREATE FUNCTION sync_index.purge_deletes(domain text, older_than interval)
    RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_purge_deletes';

CREATE FUNCTION sync_index.purge_conflicts(domain text, older_than interval)
    RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_purge_conflicts';

CREATE FUNCTION sync_index.discard_waiting(domain text, guid uuid)
    RETURNS jsonb LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_discard_waiting';

