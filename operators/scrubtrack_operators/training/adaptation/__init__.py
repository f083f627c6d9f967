"""Fine-tuning the networks on what several cameras agree on, and judging them without truth."""
