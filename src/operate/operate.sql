CREATE PROCEDURE sync_index.refresh(domain text DEFAULT NULL, max_time interval DEFAULT NULL)
    LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_refresh';

CREATE FUNCTION sync_index.schedule(domain text, schedule text DEFAULT '* * * * *')
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_schedule';

CREATE FUNCTION sync_index.unschedule(domain text)
    RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_unschedule';

CREATE FUNCTION sync_index.before_uninstall() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_before_uninstall';
CREATE EVENT TRIGGER sync_index_before_uninstall ON ddl_command_start
    WHEN TAG IN ('DROP EXTENSION', 'DROP SCHEMA', 'DROP OWNED')
    EXECUTE FUNCTION sync_index.before_uninstall();
ALTER EVENT TRIGGER sync_index_before_uninstall ENABLE ALWAYS;

CREATE FUNCTION sync_index.pending(domain text) RETURNS TABLE (source text, joined text, key text)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'sync_index_pending';

CREATE FUNCTION sync_index.observe_domain(
    domain text, OUT running_pid integer, OUT running_since timestamptz, OUT rows_read bigint,
    OUT rows_expected bigint, OUT retained_wal bigint, OUT stall text)
    LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'sync_index_observe_domain';

CREATE VIEW sync_index.errors WITH (security_barrier) AS
SELECT d.name AS domain, s.name AS source, e.key, e.message, e.sqlstate, e.run, e.failed_at
FROM (SELECT domain_id, source_id, key, message, sqlstate, run, failed_at FROM sync_index.row_error
      UNION ALL
      SELECT domain_id, source_id, guid::text, reason, sqlstate, run, since
      FROM sync_index.waiting_entry WHERE sqlstate IS NOT NULL) e
JOIN sync_index.own_domain d ON d.id = e.domain_id
JOIN sync_index.source_definition s ON (s.domain_id, s.id) = (e.domain_id, e.source_id);
GRANT SELECT ON sync_index.errors TO PUBLIC;

CREATE VIEW sync_index.status WITH (security_barrier) AS
SELECT d.name AS domain, coalesce(verdict.health, 'ok') AS health, verdict.problem, size.documents,
       size.bytes, pg_catalog.clock_timestamp() - s.synced_at AS lag,
       (SELECT count(*) FROM sync_index.pending(d.name)) AS pending, seen.retained_wal,
       set_aside.rows AS errors, s.synced_at AS last_success, s.failed_at AS last_error_at,
       s.last_error, seen.running_pid, seen.running_since, seen.rows_read, seen.rows_expected
FROM sync_index.own_domain d
JOIN sync_index.domain_state s ON s.domain_id = d.id
CROSS JOIN LATERAL sync_index.measure_domain(d.name) size
CROSS JOIN LATERAL sync_index.observe_domain(d.name) seen
CROSS JOIN LATERAL (SELECT count(*) FROM sync_index.errors WHERE domain = d.name) set_aside(rows)
LEFT JOIN LATERAL (
    SELECT health, problem
    FROM (VALUES
        (1, 'broken', (SELECT min(i.problem) FROM sync_index.source_definition p,
                              sync_index.describe_source(d.name, p.id) i WHERE p.domain_id = d.id)),
        (2, 'failing', CASE WHEN s.failures > 0 THEN s.last_error END),
        (3, 'stalled', coalesce(seen.stall,
                                CASE WHEN pg_catalog.clock_timestamp() - s.synced_at > d.max_lag
                                     THEN 'its last sync is older than max_lag' END)),
        (4, 'not built', CASE WHEN s.synced_at IS NULL THEN 'it has not been built' END),
        (5, 'mismatch', (SELECT CASE state WHEN 'mismatch' THEN error END FROM sync_index.run_log
                         WHERE domain_id = d.id AND kind IN ('build', 'sync')
                         ORDER BY id DESC LIMIT 1)),
        (6, 'behind', (SELECT 'its slot retains ' || pg_catalog.pg_size_pretty(seen.retained_wal)
                       FROM pg_catalog.pg_size_bytes(
                                pg_catalog.current_setting('max_slot_wal_keep_size')) AS bound
                       WHERE seen.retained_wal > CASE WHEN bound < 0 THEN 2^30 ELSE bound / 2 END)),
        (7, 'row errors', CASE WHEN set_aside.rows > 0 THEN 'the view errors has rows for it' END),
        (8, 'old analysis', (SELECT 'some documents keep the terms of an earlier language'
                             FROM sync_index.source_state
                             WHERE domain_id = d.id AND has_old_analysis LIMIT 1))
    ) AS checks(rank, health, problem)
    WHERE problem IS NOT NULL ORDER BY rank LIMIT 1
) verdict ON true;
GRANT SELECT ON sync_index.status TO PUBLIC;

CREATE FUNCTION sync_index.report()
    RETURNS text LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'sync_index_report';

