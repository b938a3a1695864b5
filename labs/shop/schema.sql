CREATE TABLE products (
    id          integer PRIMARY KEY,
    name        text    NOT NULL,
    price_cents integer NOT NULL CHECK (price_cents > 0),
    stock       integer NOT NULL CHECK (stock >= 0)
);

CREATE TABLE orders (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    product_id integer     NOT NULL REFERENCES products,
    quantity   integer     NOT NULL CHECK (quantity > 0),
    reference  text        UNIQUE,  -- chosen by the client, so that a retry is recognised
    status     text        NOT NULL DEFAULT 'placed',
    placed_at  timestamptz NOT NULL DEFAULT now()
);

-- A price follows from its id, so the load generator can tell a right row from a wrong one.
INSERT INTO products
SELECT id,
       (ARRAY['Copper', 'Enamel', 'Steel', 'Stone', 'Walnut'])[id % 5 + 1] || ' ' ||
       (ARRAY['bowl', 'grinder', 'jug', 'kettle', 'ladle', 'pan', 'tray'])[id % 7 + 1],
       500 + 25 * id,
       100000
FROM generate_series(1, 1000) AS id;

ANALYZE products;
