INSERT INTO orders (product_id, quantity, reference)
SELECT id, 1, 'order-' || id FROM generate_series(1, 1000) AS id ORDER BY id;

ANALYZE orders;
