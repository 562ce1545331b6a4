-- Times statements inside the server, as Lucene is timed inside its process.
CREATE FUNCTION best_microseconds(statements text[], passes int) RETURNS float8[]
LANGUAGE plpgsql AS $$
DECLARE
    best float8[] := array_fill('infinity'::float8, ARRAY[cardinality(statements)]);
    statement text;
    started timestamptz;
    finished timestamptz;
    hits bigint;
BEGIN
    FOR pass IN 1..passes LOOP
        FOR i IN 1..cardinality(statements) LOOP
            statement := 'SELECT count(*) FROM ' || statements[i];
            started := clock_timestamp();
            EXECUTE statement INTO hits;
            finished := clock_timestamp();
            best[i] := least(best[i], extract(epoch FROM finished - started) * 1e6);
        END LOOP;
    END LOOP;
    RETURN best;
END $$;
