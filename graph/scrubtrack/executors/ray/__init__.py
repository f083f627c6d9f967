"""Everything that touches Ray: the connection, the actors, their pools and the scheduler."""
