"""`python -m scrubtrack`, for a Ray job whose working directory is the checkout."""

from scrubtrack.cli.main import main

main()
