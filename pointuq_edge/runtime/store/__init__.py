"""All of the SQL: what a robot was taught, its history, merging, migrations, and the cache beside them."""
