"""What is learnt of a room from a sample of its recording, before fusion starts."""
