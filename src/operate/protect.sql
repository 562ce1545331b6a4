-- ALTER DEFAULT PRIVILEGES must not open the extension's tables, which hold every domain's words.
DO $$
DECLARE
    grant_on record;
BEGIN
    FOR grant_on IN
        SELECT DISTINCT c.oid::regclass AS relation,
               CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.relnamespace = 'sync_index'::regnamespace AND a.grantee <> c.relowner
          AND (c.relkind <> 'v' OR c.relname = 'own_domain')
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', grant_on.relation, grant_on.grantee);
    END LOOP;
END
$$;

CREATE FUNCTION sync_index.ignore_subscription() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'sync_index_ignore_subscription';

-- A publication FOR ALL TABLES sends the extension's tables too. A subscriber has its own domains.
DO $$
DECLARE
    own_table regclass;
BEGIN
    FOR own_table IN
        SELECT oid FROM pg_class
        WHERE relnamespace = 'sync_index'::regnamespace AND relkind = 'r' AND relpersistence = 'p'
    LOOP
        EXECUTE format('CREATE TRIGGER ignore_subscription BEFORE INSERT OR UPDATE OR DELETE ON %s '
                       'FOR EACH ROW EXECUTE FUNCTION sync_index.ignore_subscription()', own_table);
        EXECUTE format('ALTER TABLE %s ENABLE REPLICA TRIGGER ignore_subscription', own_table);
    END LOOP;
END
$$;

