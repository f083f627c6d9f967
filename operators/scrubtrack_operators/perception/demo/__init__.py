"""The configs and weights of the networks that `scrubtrack demo` runs."""
