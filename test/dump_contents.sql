-- What each dump in dumps/ was made from. Add to it, and leave what is here as it is.
CREATE EXTENSION sync_index;

CREATE TABLE tickets (id int PRIMARY KEY, subject text, price numeric, tags text[], size text);
CREATE TABLE comments (id int PRIMARY KEY, ticket int REFERENCES tickets, body text);
CREATE INDEX ON comments (ticket);
INSERT INTO tickets VALUES
    (1, 'Printer on fire', 9.5, '{urgent,office}', '1'),
    (2, 'Printing is slow in the café in 東京', 20, '{office}', '2'),
    (3, 'Fire drill', NULL, '{}', 'large');
INSERT INTO tickets SELECT n, 'routine', n FROM generate_series(100, 399) AS n;
INSERT INTO comments VALUES (1, 1, 'paper jam'), (2, 2, 'no paper'), (3, 2, 'jam sandwich');

SELECT sync_index.create_domain('d');
SELECT sync_index.add_source('d', 'tickets', '{subject}', weights => '{"subject": 2}',
                             attributes => ARRAY['price', 'tags', 'size::int AS units']);
SELECT sync_index.add_join('d', 'tickets', 'comments', '{body}');
SELECT sync_index.build('d');

-- A second segment, and deleted documents in the first.
DELETE FROM tickets WHERE id = 100;
UPDATE tickets SET subject = 'routine overhaul' WHERE id = 101;
SELECT sync_index.sync('d');

-- A change table, whose documents are in the index alone.
CREATE TABLE inbox (id int PRIMARY KEY, body text);
INSERT INTO inbox VALUES (1, 'ephemeral');
SELECT sync_index.create_domain('inbox');
SELECT sync_index.add_source('inbox', 'inbox', '{body}', post_sql => 'DELETE FROM inbox');
SELECT sync_index.build('inbox');

-- A change that no run has seen.
UPDATE comments SET body = 'toner leak' WHERE id = 1;

-- Sync sets: a journal with a reference, an edit and a delete in it.
CREATE TABLE shelves (id serial PRIMARY KEY, label text);
CREATE TABLE parts (id serial PRIMARY KEY, name text, shelf int REFERENCES shelves, cost int);
INSERT INTO shelves (label) VALUES ('top');
INSERT INTO parts (name, shelf, cost) VALUES ('roller', 1, 5), ('fuser', 1, 70), ('belt', NULL, 9);
SELECT sync_index.create_domain('store');
SELECT sync_index.add_source('store', 'shelves', '{label}');
SELECT sync_index.add_source('store', 'parts', '{name}');
SELECT sync_index.enable_sync_sets('store', 'shelves');
SELECT sync_index.enable_sync_sets('store', 'parts', ignore => '{cost}');
SELECT sync_index.build('store');
UPDATE parts SET name = 'feed roller' WHERE id = 1;
DELETE FROM parts WHERE id = 3;
SELECT sync_index.sync('store');
