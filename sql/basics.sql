-- The life of a domain: define, build, change, sync, search, drop.
\set VERBOSITY terse
CREATE TABLE tickets (id int PRIMARY KEY, subject text, body text, status text DEFAULT 'open');
INSERT INTO tickets VALUES
    (1, 'Printer broken', 'It will not print'),
    (2, 'Laptop slow', 'It is next to the printer'),
    (3, 'Server down', NULL);
CREATE TABLE articles (site text, slug text, title text, tags text[], extra jsonb,
                       PRIMARY KEY (site, slug));
INSERT INTO articles VALUES
    ('help', 'fix a printer', 'Paper jams', '{office,hardware}', '{"author": {"name": "nobody"}}');

SELECT sync_index.create_domain('help');
SELECT sync_index.add_source('help', 'tickets', '{subject,body}', weights => '{"subject": 2}',
                             where_clause => $$status <> 'spam'$$);
SELECT sync_index.add_source('help', 'articles'::regclass,
                             ARRAY['title', 'tags', 'extra', 'upper(slug) AS address']);
SELECT source, tracking, key, fields, weights FROM sync_index.sources ORDER BY source;

\set counts 'kind, read, inserted, updated, unchanged, deleted, rescanned'
SELECT :counts FROM sync_index.build('help');
SELECT source, key FROM sync_index.search('help', 'printers');
-- Array elements and JSON strings are text, but JSON keys are not.
SELECT source, key FROM sync_index.search('help', '+hardware +nobody -author');
SELECT source, key FROM sync_index.search('help', '"office hardware"');

INSERT INTO tickets VALUES (4, 'Printer on fire');
UPDATE tickets SET body = 'It is next to the window' WHERE id = 2;
UPDATE tickets SET status = 'closed' WHERE id = 3;
UPDATE tickets SET status = 'spam' WHERE id = 1;
SELECT :counts FROM sync_index.sync('help');
SELECT source, key FROM sync_index.search('help', 'printers');
SELECT source, key FROM sync_index.search('help', 'printers', top => 1, skip => 1);
SELECT :counts FROM sync_index.sync('help', rescan => true);
SELECT * FROM sync_index.verify('help');

-- verify shows what a sync has yet to do.
INSERT INTO tickets VALUES (5, 'New');
UPDATE tickets SET subject = 'Changed' WHERE id = 2;
DELETE FROM tickets WHERE id = 3;
SELECT * FROM sync_index.verify('help') ORDER BY key;
SELECT :counts FROM sync_index.sync('help');

SELECT kind FROM sync_index.optimize('help');
SELECT domain, language, documents, deleted, segments FROM sync_index.domains;

-- A changed definition takes effect at the next run, and a dropped source at once.
SELECT sync_index.add_source('help', 'tickets', '{body}', replace => true);
SELECT source, key FROM sync_index.search('help', 'fire');
SELECT :counts FROM sync_index.sync('help');
SELECT source, key FROM sync_index.search('help', 'fire');
SELECT sync_index.drop_source('help', 'articles');
SELECT source, key FROM sync_index.search('help', 'paper');

SELECT :counts FROM sync_index.drop_data('help');
SELECT count(*) FROM sync_index.search('help', '*');
SELECT :counts FROM sync_index.sync('help');
SELECT kind, state FROM sync_index.runs ORDER BY id;

SELECT sync_index.drop_domain('help');
SELECT (SELECT count(*) FROM sync_index.chunks) AS chunks,
       (SELECT count(*) FROM pg_class WHERE relname LIKE 'queue\_%') AS queues,
       (SELECT count(*) FROM pg_replication_slots WHERE database = current_database()) AS slots;
