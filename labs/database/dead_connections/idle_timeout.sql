ALTER ROLE shop SET idle_session_timeout = '1200ms';
