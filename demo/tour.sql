-- An ordinary table holds the Free On-line Dictionary of Computing (foldoc.org, editor Denis Howe).
SELECT count(*) AS entries, pg_size_pretty(sum(length(body))) AS text FROM entries;

-- A domain is one search index. Give it a source, and build it.
CREATE EXTENSION sync_index;
SELECT sync_index.create_domain('foldoc');
SELECT sync_index.add_source('foldoc', 'entries', '{title,body}', weights => '{"title": 3}');
SELECT read, inserted FROM sync_index.build('foldoc');

-- Search it. Words are stemmed, and hits are ranked by BM25.
SELECT title, score FROM sync_index.search('foldoc', 'collecting garbage', top => 5)
JOIN entries ON id = key::int ORDER BY score DESC;

-- A query can have phrases, and words that are required or excluded.
SELECT title, score FROM sync_index.search('foldoc', '"lazy evaluation" +language -haskell', top => 5)
JOIN entries ON id = key::int ORDER BY score DESC;

-- Now write to the table. It has no trigger and no search index, so writers pay nothing.
INSERT INTO entries VALUES (100000, 'quokka sort', 'A sort that smiles at its input.');
UPDATE entries SET body = body || ' Not to be confused with quokka sort.' WHERE title = 'bogo-sort';
UPDATE entries SET views = views + 1 WHERE title = 'Unix';
DELETE FROM entries WHERE title = 'Fortran';

-- A sync finds those four rows in the WAL, and reads no others. A view count changes no text.
SELECT read, inserted, updated, unchanged, deleted FROM sync_index.sync('foldoc');

-- The changes are searchable.
SELECT title, score FROM sync_index.search('foldoc', 'quokkas')
JOIN entries ON id = key::int ORDER BY score DESC;

-- The index lives in your transaction: it sees your own writes, and rolls back with them.
BEGIN;
DELETE FROM entries WHERE body LIKE '%quokka%' OR title LIKE '%quokka%';
SELECT deleted FROM sync_index.sync('foldoc');
SELECT count(*) AS hits FROM sync_index.search('foldoc', 'quokkas');
ROLLBACK;
SELECT count(*) AS hits FROM sync_index.search('foldoc', 'quokkas');

-- A document can take in joined rows: here an entry's subjects, through a link table.
SELECT sync_index.add_join('foldoc', 'entries', 'entry_subjects', '{}');
SELECT sync_index.add_join('foldoc', 'entries', 'subjects', '{name}', parent => 'entry_subjects');
SELECT read, updated FROM sync_index.sync('foldoc');

-- Rename one subject, and a sync reads exactly the entries that have it.
UPDATE subjects SET name = 'jokes' WHERE name = 'humour';
SELECT read, updated FROM sync_index.sync('foldoc');
SELECT title, score FROM sync_index.search('foldoc', '+subjects.name:joke +bug', top => 5)
JOIN entries ON id = key::int ORDER BY score DESC;

-- Index and tables agree.
SELECT count(*) AS problems FROM sync_index.verify('foldoc');
SELECT documents, segments, pg_size_pretty(bytes) AS size FROM sync_index.domains;

