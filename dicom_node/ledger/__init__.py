"""All of the node's state: spooled files, and the tables that are its only queue."""
