-- Something to export.
INSERT INTO orders (product_id, quantity, reference, status)
SELECT 1000, 1, 'old-' || n, 'paid' FROM generate_series(1, 5000) AS n;
ANALYZE orders;

-- Reading `products` takes 0.1 s. The stand-in for a slow query is kept here, in a policy that
-- lets every row through, so that the application has no trace of the lab in it.
ALTER TABLE products ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY slow ON products USING ((SELECT true FROM pg_sleep(0.1))) WITH CHECK (true);
