"""Many captures at once: plan what to request, then request it."""
