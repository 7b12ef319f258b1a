"""Evidence in and out of the local archive: import, export, verify and forget."""
