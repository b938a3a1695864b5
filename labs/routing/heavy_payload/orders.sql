INSERT INTO orders (product_id, quantity, reference, placed_at)
SELECT n % 1000 + 1, 1, 'order-' || n, timestamptz '2026-01-01 00:00Z' + n * interval '1 second'
FROM generate_series(1, 10000) AS n;

ANALYZE orders;
