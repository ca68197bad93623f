"""Team sync: a laptop's enrolment and client, and the server's endpoint and tokens."""
