"""What runs a plan's tasks: Ray, or this process."""
