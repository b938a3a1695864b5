CREATE TABLE couriers (
    name text    PRIMARY KEY,
    days integer NOT NULL
);

INSERT INTO couriers VALUES ('standard', 2), ('express', 1);

CREATE TABLE reviews (
    product_id  integer NOT NULL,
    customer_id integer NOT NULL,
    stars       integer NOT NULL
);

-- The stars follow from the product's id, so the load generator knows the best on each shelf.
INSERT INTO reviews
SELECT n / 100 + 1, n % 7919, (n / 100 + 1) % 5 + 1
FROM generate_series(0, 99999) AS n;

ANALYZE reviews;
