-- The higher a product's id, the more it has sold, so the load generator can check a rank.
CREATE TABLE sales AS
SELECT id AS product_id, id AS quantity FROM generate_series(1, 60) AS day, products;

ANALYZE sales;
