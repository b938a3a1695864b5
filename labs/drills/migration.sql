-- Runs on a new database, before the application starts.
CREATE INDEX ON orders (placed_at);
CREATE INDEX ON reviews (product_id);
