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

