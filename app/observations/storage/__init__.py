"""How the record is laid out in the database, and written."""
