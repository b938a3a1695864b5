-- About 25 MiB: small enough that PostgreSQL keeps all of it in its shared cache.
CREATE TABLE history AS
SELECT id, repeat(md5(id::text), 15) AS entry FROM generate_series(1, 50000) AS id;
