"""The files that captures travel in: WARC, ARC, WACZ and HAR."""
