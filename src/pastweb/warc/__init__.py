"""The files that captures travel in: WARC, ARC, WACZ, HAR and saved pages."""
