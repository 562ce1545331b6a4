-- References that follow a rename, are dumped by name, and do not stop a restore where the name is
-- missing, which regclass and regrole would.
CREATE TYPE sync_index.role_ref;
CREATE FUNCTION sync_index.role_ref_in(cstring) RETURNS sync_index.role_ref
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sync_index_role_ref_in';
CREATE FUNCTION sync_index.role_ref_out(sync_index.role_ref) RETURNS cstring
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sync_index_role_ref_out';
CREATE FUNCTION sync_index.role_ref_recv(internal) RETURNS sync_index.role_ref
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sync_index_role_ref_recv';
CREATE FUNCTION sync_index.role_ref_send(sync_index.role_ref) RETURNS bytea
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sync_index_role_ref_send';
CREATE TYPE sync_index.role_ref (
    INPUT = sync_index.role_ref_in, OUTPUT = sync_index.role_ref_out,
    RECEIVE = sync_index.role_ref_recv, SEND = sync_index.role_ref_send, LIKE = oid);
CREATE CAST (sync_index.role_ref AS oid) WITHOUT FUNCTION;

-- A relation, or one of its columns.
CREATE TYPE sync_index.column_ref;
CREATE FUNCTION sync_index.column_ref_in(cstring) RETURNS sync_index.column_ref
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sync_index_column_ref_in';
CREATE FUNCTION sync_index.column_ref_out(sync_index.column_ref) RETURNS cstring
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sync_index_column_ref_out';
CREATE FUNCTION sync_index.column_ref_recv(internal) RETURNS sync_index.column_ref
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sync_index_column_ref_recv';
CREATE FUNCTION sync_index.column_ref_send(sync_index.column_ref) RETURNS bytea
    LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sync_index_column_ref_send';
CREATE TYPE sync_index.column_ref (
    INPUT = sync_index.column_ref_in, OUTPUT = sync_index.column_ref_out,
    RECEIVE = sync_index.column_ref_recv, SEND = sync_index.column_ref_send, LIKE = bigint);

CREATE TABLE sync_index.domain_definition (
    id integer PRIMARY KEY, -- random, so that it differs from those of another database
    name text NOT NULL UNIQUE,
    owner sync_index.role_ref NOT NULL,
    language text NOT NULL,
    time_zone text NOT NULL,
    drop_before_build boolean NOT NULL,
    before_build text,
    after_build text,
    after_drop_data text,
    on_change text,
    sync_every interval,
    schedule text,
    scheduled_at timestamptz, -- when one of those two was last set
    max_lag interval
);

-- A source or a join. Its SQL is stored with every name resolved, and its own columns qualified by
-- its name. A list of columns has four elements for each: name, SQL, number and weight.
CREATE TABLE sync_index.source_definition (
    domain_id integer,
    id integer,
    source_id integer NOT NULL, -- for a source, its own id
    parent_id integer NOT NULL, -- 0 for a source
    number smallint NOT NULL,   -- within the source, which is 0
    name text NOT NULL,
    relation sync_index.column_ref,
    relation_name text,         -- for messages, once the relation is dropped
    query text,
    join_on text,
    key text[] NOT NULL,
    fields text[] NOT NULL,
    attributes text[] NOT NULL,
    where_clause text,
    track text NOT NULL,
    timestamp_column text[] NOT NULL,
    overlap interval,
    deleted_query text,
    detect_deletes boolean NOT NULL,
    pre_sql text,
    post_sql text,
    valid_time text[] NOT NULL,
    transaction_time text[] NOT NULL,
    valid_at text,
    known_at text,
    readers sync_index.role_ref[] NOT NULL,
    PRIMARY KEY (domain_id, id)
);

-- Every run and every change to a definition updates the domain's row here.
CREATE TABLE sync_index.domain_state (
    domain_id integer PRIMARY KEY,
    layout bigint NOT NULL,  -- random; names what backends have cached for searching
    language text NOT NULL,  -- that of the index, until a run applies a new one
    analysis bigint NOT NULL,
    run_count bigint NOT NULL,
    built_at timestamptz,
    synced_at timestamptz,
    params jsonb,
    follows_wal boolean NOT NULL, -- only a commit can give a sync anything to do
    failures integer NOT NULL,    -- of scheduled runs, since the last success
    failed_at timestamptz,
    last_error text
);

CREATE TABLE sync_index.source_state (
    domain_id integer,
    part_id integer,
    fingerprint bigint NOT NULL, -- of all that could change the rows' values without a write
    watermark timestamptz,
    valid_at timestamptz,
    known_at timestamptz,
    documents bigint NOT NULL,
    must_empty boolean NOT NULL,        -- the documents are of another relation or key
    has_old_analysis boolean NOT NULL,  -- some documents could not be analyzed again
    PRIMARY KEY (domain_id, part_id)
);

-- What the index holds as of the last run, and what a user must be able to read to search it.
CREATE TABLE sync_index.indexed_item (
    domain_id integer,
    position integer,
    source_id integer NOT NULL,
    kind "char" NOT NULL, -- p: a source or join, f: a field, a: an attribute
    number smallint NOT NULL,
    name text NOT NULL,
    reads sync_index.column_ref[] NOT NULL,      -- from rows that can be checked by key
    side_reads sync_index.column_ref[] NOT NULL, -- from other rows
    is_restricted boolean NOT NULL,              -- to the owner and the source's readers
    relation sync_index.column_ref,
    key sync_index.column_ref[],
    type text,
    PRIMARY KEY (domain_id, position)
);

SELECT pg_catalog.pg_extension_config_dump('sync_index.domain_definition', '');
SELECT pg_catalog.pg_extension_config_dump('sync_index.source_definition', '');
SELECT pg_catalog.pg_extension_config_dump('sync_index.domain_state', '');
SELECT pg_catalog.pg_extension_config_dump('sync_index.source_state', '');
SELECT pg_catalog.pg_extension_config_dump('sync_index.indexed_item', '');

