ALTER ROLE shop SET lock_timeout = '100ms';
