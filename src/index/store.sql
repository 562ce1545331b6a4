-- Every index's bytes, in rows of at most a page. See docs/format.md.
CREATE TABLE sync_index.chunks (
    index_id integer NOT NULL,
    number integer NOT NULL,
    segment bigint NOT NULL,
    checksum bigint NOT NULL,
    data bytea NOT NULL,
    CONSTRAINT chunks_pkey PRIMARY KEY (index_id, segment, number)
) USING heap;

ALTER TABLE sync_index.chunks ALTER data SET STORAGE PLAIN, ALTER data SET STATISTICS 0;
REVOKE ALL ON sync_index.chunks FROM PUBLIC;
SELECT pg_catalog.pg_extension_config_dump('sync_index.chunks', '');

