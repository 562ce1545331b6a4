-- Each mistake gets an SQLSTATE, its cause and a hint, and changes nothing.
CREATE FUNCTION try(call text, OUT sqlstate_ text, OUT message text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT * FROM sync_index.' || call;
    message := 'no error';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS sqlstate_ = RETURNED_SQLSTATE, message = MESSAGE_TEXT,
                            hint = PG_EXCEPTION_HINT;
END $$;
\pset format unaligned
\pset tuples_only on
\pset fieldsep '\n    '
CREATE TABLE notes (id int PRIMARY KEY, body text, n int);
INSERT INTO notes VALUES (1, 'apple', 1), (2, 'banana', 1), (3, 'cherry', NULL);
CREATE TABLE keyless (body text);
CREATE TEMPORARY TABLE scratch (id int PRIMARY KEY, body text);
SELECT sync_index.create_domain('d');

-- Domains
SELECT * FROM try($$create_domain('d')$$);
SELECT * FROM try($$create_domain('')$$);
SELECT * FROM try($$create_domain(NULL)$$);
SELECT * FROM try($$create_domain('e', language => 'klingon')$$);
SELECT * FROM try($$create_domain('e', time_zone => 'Mars/Olympus')$$);
SELECT * FROM try($$sync('missing')$$);
SELECT * FROM try($$search('missing', 'x')$$);
SELECT * FROM try($$drop_domain('missing')$$);
SELECT sync_index.drop_domain('missing', if_exists => true);
SELECT sync_index.create_domain('d', if_not_exists => true);
SELECT * FROM try($$alter_domain('d', reset => '{colour}')$$);
SELECT * FROM try($$sync('d', params => '[1]')$$);

-- Relations, columns and keys
SELECT * FROM try($$add_source('d', 'missing', '{body}')$$);
SELECT * FROM try($$add_source('d', 'notes_pkey', '{id}')$$);
SELECT * FROM try($$add_source('d', 'scratch', '{body}')$$);
SELECT * FROM try($$add_source('d', 'keyless', '{body}')$$);
SELECT * FROM try($$add_source('d', 'notes', '{colour}')$$);
SELECT * FROM try($$add_source('d', 'notes', '{bdoy}')$$);
SELECT * FROM try($$add_source('d', 'notes', '{}')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body,NULL}')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body,body}')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body n}')$$);
SELECT * FROM try($$add_source('d', 'notes', '{lower(body)}')$$);
SELECT * FROM try($$add_source('d', 'notes', '{max(body) AS m}')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body}', key => '{}')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body}', weights => '{"n": 2}')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body}', weights => '{"body": 0}')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body}', track => 'magic')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body}', key => '{n}', track => 'logical')$$);
SELECT * FROM try($$drop_source('d', 'missing')$$);

-- A clause is exactly one condition
SELECT * FROM try($$add_source('d', 'notes', '{body}', where_clause => 'true; DROP TABLE notes')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body}', where_clause => 'true) OR (true')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body}', where_clause => 'true, true')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body}', where_clause => 'true FROM keyless')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body}', where_clause => 'true LIMIT 1')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body}', where_clause => 'id')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body}', where_clause => '')$$);
SELECT count(*) FROM sync_index.sources;

-- Keys are checked by each run
SET client_min_messages = warning;
SELECT sync_index.add_source('d', 'notes', '{body}', key => '{n}', where_clause => 'id < 3');
SELECT * FROM try($$build('d')$$);
SELECT * FROM try($$add_source('d', 'notes', '{body}')$$);
SELECT sync_index.add_source('d', 'notes', '{body}', key => '{n}', where_clause => 'id > 1',
                             replace => true);
SELECT * FROM try($$build('d')$$);
SELECT documents, (SELECT count(*) FROM sync_index.runs) FROM sync_index.domains;

-- Searches
SELECT * FROM try($$search('d', 'x', top => -1)$$);
SELECT * FROM try($$search('d', 'x', skip => -1)$$);
SELECT * FROM try($$search('d', 'x', match => 'most')$$);

-- Names as people type them
CREATE TABLE "Odd Table" ("Id" int PRIMARY KEY, "first name" text, body text);
SELECT sync_index.add_source('d', ' Public."Odd Table" ', ARRAY['first name', ' BODY '],
                             track => 'Checksum', where_clause => E'"Id" > 0 -- a comment');
SELECT key, fields, tracking, where_clause FROM sync_index.sources WHERE source = 'Odd Table';
