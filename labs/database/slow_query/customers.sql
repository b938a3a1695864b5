CREATE TABLE customers (
    id    integer PRIMARY KEY,
    name  text    NOT NULL,
    phone text    NOT NULL  -- as the customer typed it
);

INSERT INTO customers
SELECT id, 'Customer ' || id, to_char(id, 'FM"(555) "000"-"0000')
FROM generate_series(1, 400000) AS id;

ANALYZE customers;
