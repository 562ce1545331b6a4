CREATE FUNCTION sync_index.create_domain(
    domain text, language text DEFAULT 'english', drop_before_build boolean DEFAULT true,
    if_not_exists boolean DEFAULT false, time_zone text DEFAULT NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_create_domain';
REVOKE ALL ON FUNCTION sync_index.create_domain FROM PUBLIC;
GRANT EXECUTE ON FUNCTION sync_index.create_domain TO pg_database_owner;

CREATE FUNCTION sync_index.alter_domain(
    domain text, language text DEFAULT NULL, drop_before_build boolean DEFAULT NULL,
    owner text DEFAULT NULL, before_build text DEFAULT NULL, after_build text DEFAULT NULL,
    after_drop_data text DEFAULT NULL, on_change text DEFAULT NULL, time_zone text DEFAULT NULL,
    sync_every interval DEFAULT NULL, max_lag interval DEFAULT NULL, reset text[] DEFAULT NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_alter_domain';

CREATE FUNCTION sync_index.drop_domain(domain text, if_exists boolean DEFAULT false)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_drop_domain';

-- A relation is given as its name or as a regclass.
CREATE FUNCTION sync_index.add_source(
    domain text, relation anycompatible, fields text[], name text DEFAULT NULL,
    replace boolean DEFAULT false, key text[] DEFAULT NULL, weights jsonb DEFAULT NULL,
    attributes text[] DEFAULT NULL, where_clause text DEFAULT NULL, track text DEFAULT 'auto',
    timestamp_column text DEFAULT NULL, overlap interval DEFAULT NULL,
    deleted_query text DEFAULT NULL, detect_deletes boolean DEFAULT true,
    pre_sql text DEFAULT NULL, post_sql text DEFAULT NULL, valid_time text[] DEFAULT NULL,
    transaction_time text[] DEFAULT NULL, valid_at text DEFAULT NULL, known_at text DEFAULT NULL,
    readers text[] DEFAULT NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_add_source';

CREATE FUNCTION sync_index.add_query_source(
    domain text, name text, query text, key text[], fields text[],
    replace boolean DEFAULT false, weights jsonb DEFAULT NULL,
    attributes text[] DEFAULT NULL, where_clause text DEFAULT NULL, track text DEFAULT 'auto',
    timestamp_column text DEFAULT NULL, overlap interval DEFAULT NULL,
    deleted_query text DEFAULT NULL, detect_deletes boolean DEFAULT true,
    pre_sql text DEFAULT NULL, post_sql text DEFAULT NULL, valid_time text[] DEFAULT NULL,
    transaction_time text[] DEFAULT NULL, valid_at text DEFAULT NULL, known_at text DEFAULT NULL,
    readers text[] DEFAULT NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_add_query_source';

CREATE FUNCTION sync_index.add_join(
    domain text, source text, relation anycompatible, fields text[], name text DEFAULT NULL,
    replace boolean DEFAULT false, parent text DEFAULT NULL, join_on text DEFAULT NULL,
    key text[] DEFAULT NULL, weights jsonb DEFAULT NULL, attributes text[] DEFAULT NULL,
    where_clause text DEFAULT NULL, track text DEFAULT 'auto', timestamp_column text DEFAULT NULL,
    overlap interval DEFAULT NULL, deleted_query text DEFAULT NULL, valid_time text[] DEFAULT NULL,
    transaction_time text[] DEFAULT NULL, valid_at text DEFAULT NULL, known_at text DEFAULT NULL)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_add_join';

CREATE FUNCTION sync_index.drop_source(domain text, source text)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_drop_source';

CREATE FUNCTION sync_index.drop_join(domain text, source text, name text)
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_drop_join';

CREATE FUNCTION sync_index.definition(domain text)
    RETURNS text LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'sync_index_definition';

-- A run replaces calls of these three with their values; any call that is left raises.
CREATE FUNCTION sync_index.last_build_time() RETURNS timestamptz
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'sync_index_unbound_parameter';
CREATE FUNCTION sync_index.build_time() RETURNS timestamptz
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'sync_index_unbound_parameter';
CREATE FUNCTION sync_index.param(name text) RETURNS text
    LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'sync_index_unbound_parameter';

-- What the %%NAME%% spellings stand for.
CREATE FUNCTION sync_index.epoch_milliseconds(moment timestamptz) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN floor(extract(epoch FROM greatest(moment, 'epoch') - 'epoch'::timestamptz) * 1000);
CREATE FUNCTION sync_index.epoch_seconds(moment timestamptz) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN sync_index.epoch_milliseconds(moment) / 1000;

CREATE FUNCTION sync_index.follow_renames() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_follow_renames';
CREATE EVENT TRIGGER sync_index_before_rename ON ddl_command_start
    EXECUTE FUNCTION sync_index.follow_renames();
CREATE EVENT TRIGGER sync_index_after_rename ON ddl_command_end
    EXECUTE FUNCTION sync_index.follow_renames();
ALTER EVENT TRIGGER sync_index_before_rename ENABLE ALWAYS;
ALTER EVENT TRIGGER sync_index_after_rename ENABLE ALWAYS;

