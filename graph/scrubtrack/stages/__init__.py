"""The tasks that actors carry out. They know nothing of Ray."""
