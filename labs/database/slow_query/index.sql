CREATE INDEX CONCURRENTLY customers_by_digits
ON customers (regexp_replace(phone, '\D', '', 'g'));
