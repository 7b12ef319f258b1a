"""Many captures at once: on one machine, or in batches on a cluster."""
