-- Capture's state is unlogged: a crash, a promotion or a restore empties it together with the
-- queues, and the next run rescans.

-- How far the WAL has been decoded into the queues. It has at most one row.
CREATE UNLOGGED TABLE sync_index.capture_position (
    id integer PRIMARY KEY,
    system_identifier bigint NOT NULL,
    database oid NOT NULL,
    generation bigint NOT NULL, -- changes whenever the stream has a gap
    decoded_to pg_lsn NOT NULL,
    watches bigint[] NOT NULL   -- those whose queues are complete up to decoded_to
);

-- The tables and key columns to capture for one source or join.
CREATE UNLOGGED TABLE sync_index.capture_watch (
    domain_id integer,
    part_id integer,
    id bigint NOT NULL,
    generation bigint NOT NULL,
    decoded_to pg_lsn NOT NULL, -- by the domain's own runs
    leaves oid[] NOT NULL,
    key_types oid[] NOT NULL,
    key_columns smallint[] NOT NULL, -- leaf by leaf
    wants_moves boolean NOT NULL,
    PRIMARY KEY (domain_id, part_id)
);

CREATE FUNCTION sync_index.release_slot() RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_release_slot';
REVOKE ALL ON FUNCTION sync_index.release_slot() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION sync_index.release_slot() TO pg_database_owner;

CREATE FUNCTION sync_index.before_drop() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_before_drop';

-- An extension's own sql_drop trigger does not fire when it is dropped.
CREATE EVENT TRIGGER sync_index_before_drop ON ddl_command_start
    WHEN TAG IN ('DROP EXTENSION', 'DROP SCHEMA', 'DROP OWNED', 'DROP TABLE')
    EXECUTE FUNCTION sync_index.before_drop();
ALTER EVENT TRIGGER sync_index_before_drop ENABLE ALWAYS;

