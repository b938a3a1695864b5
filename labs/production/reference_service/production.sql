-- On the role, since a plain SET would leak to PgBouncer's other clients.
-- Run migrations as another role, with limits of its own.
ALTER ROLE shop SET statement_timeout = '1s';
ALTER ROLE shop SET lock_timeout = '500ms';
ALTER ROLE shop SET idle_in_transaction_session_timeout = '10s';

-- For the export. On a table that is in use, add CONCURRENTLY.
CREATE INDEX orders_by_product ON orders (product_id, id);
