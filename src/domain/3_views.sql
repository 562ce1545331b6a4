CREATE FUNCTION sync_index.measure_domain(
    domain text, OUT documents bigint, OUT deleted bigint, OUT segments integer, OUT bytes bigint)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'sync_index_measure_domain';

CREATE FUNCTION sync_index.describe_source(
    domain text, id integer, OUT key text[], OUT fields text[], OUT weights jsonb,
    OUT attributes text[], OUT tracking text, OUT reason text, OUT query text, OUT problem text)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'sync_index_describe_source';

-- OFFSET 0 keeps the functions above from being called on other users' domains.
CREATE VIEW sync_index.own_domain AS
SELECT * FROM sync_index.domain_definition WHERE pg_catalog.pg_has_role(owner::oid, 'USAGE')
OFFSET 0;

CREATE VIEW sync_index.domains WITH (security_barrier) AS
SELECT d.name AS domain, pg_catalog.pg_get_userbyid(d.owner::oid) AS owner,
       pg_catalog.regexp_replace(d.language, '^pg_catalog\.', '') AS language, d.time_zone,
       d.drop_before_build, d.before_build, d.after_build, d.after_drop_data, d.on_change,
       d.sync_every, d.schedule, d.max_lag, s.params, s.built_at, s.synced_at,
       m.documents, m.deleted, m.segments, m.bytes
FROM sync_index.own_domain d
JOIN sync_index.domain_state s ON s.domain_id = d.id
CROSS JOIN LATERAL sync_index.measure_domain(d.name) m;

CREATE VIEW sync_index.sources WITH (security_barrier) AS
SELECT d.name AS domain, p.name AS source, i.tracking, i.reason, p.relation_name AS relation,
       i.key, i.fields, i.weights, i.attributes, p.where_clause, p.track,
       coalesce(s.documents, 0) AS documents, s.watermark, i.query, i.problem
FROM sync_index.own_domain d
JOIN sync_index.source_definition p ON p.domain_id = d.id AND p.parent_id = 0
LEFT JOIN sync_index.source_state s ON (s.domain_id, s.part_id) = (d.id, p.id)
CROSS JOIN LATERAL sync_index.describe_source(d.name, p.id) i;

CREATE VIEW sync_index.joins WITH (security_barrier) AS
SELECT d.name AS domain, source.name AS source, p.name, parent.name AS parent, i.tracking,
       i.reason, p.relation_name AS relation, p.join_on, i.key, i.fields, i.weights, i.attributes,
       p.where_clause, p.track, s.watermark, i.query, i.problem
FROM sync_index.own_domain d
JOIN sync_index.source_definition p ON p.domain_id = d.id
JOIN sync_index.source_definition source ON (source.domain_id, source.id) = (d.id, p.source_id)
JOIN sync_index.source_definition parent ON (parent.domain_id, parent.id) = (d.id, p.parent_id)
LEFT JOIN sync_index.source_state s ON (s.domain_id, s.part_id) = (d.id, p.id)
CROSS JOIN LATERAL sync_index.describe_source(d.name, p.id) i;

GRANT SELECT ON sync_index.domains, sync_index.sources, sync_index.joins TO PUBLIC;

