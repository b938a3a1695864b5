-- In this episode the shop has not yet made an order's reference unique.
ALTER TABLE orders DROP CONSTRAINT orders_reference_key;
