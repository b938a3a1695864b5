ALTER ROLE shop SET statement_timeout = '50ms';
