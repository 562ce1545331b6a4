\echo Use "CREATE EXTENSION sync_index" to load this file. \quit

GRANT USAGE ON SCHEMA sync_index TO PUBLIC;

