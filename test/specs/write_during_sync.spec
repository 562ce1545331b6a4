# Wherever a write commits among a sync's steps, it is indexed once: by that sync or the next.

setup
{
    CREATE TABLE notes (id int PRIMARY KEY, body text);
    SELECT sync_index.create_domain('d');
    SELECT sync_index.add_source('d', 'notes', ARRAY['body'], track => 'logical');
}
setup { SELECT FROM sync_index.build('d'); }

teardown
{
    SELECT sync_index.drop_domain('d');
    DROP TABLE notes;
}

session writer
setup { BEGIN; INSERT INTO notes VALUES (1, 'apple'); }
step write_commits { COMMIT; }

session runner
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM notes; }
step sync { SELECT read, inserted, rescanned FROM sync_index.sync('d'); }
step commit { COMMIT; }
step rollback { ROLLBACK; }
step next_sync { SELECT read, inserted, rescanned FROM sync_index.sync('d'); }

permutation write_commits snapshot sync commit next_sync
permutation snapshot write_commits sync commit next_sync
permutation snapshot sync write_commits commit next_sync
permutation write_commits snapshot sync rollback next_sync
permutation snapshot write_commits sync rollback next_sync
