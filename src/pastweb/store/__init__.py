"""The local archive: JSONL entries and WARC records, and the indexes derived from them."""
