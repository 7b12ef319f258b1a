"""What earlier pulls have left in a folder of shards."""

from pastweb.model.capture import Capture
from pastweb.pull.cluster.shards import ShardFolder, Spot
from pastweb.pull.plan import identity, identity_of
from pastweb.pull.repeats import Payload, content_of
from pastweb.pull.scratch import Scratch

_SCHEMA = """
CREATE TABLE held (identity BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE contents (
    provider, digest, status, shard, offset, length, PRIMARY KEY (provider, digest, status)
) WITHOUT ROWID;
"""
_COLUMNS = "provider, collection, url, stamp, digest, status, partial, warc_offset, warc_length"


class ShardIndex(Scratch):
    """Blocking. The folder as `Holdings`. An import never stands in for an archive."""

    def __init__(self, folder: ShardFolder) -> None:
        super().__init__(_SCHEMA)
        for shard, rows in folder.select(folder.names(imported=False), _COLUMNS):
            with self.opened() as index:
                for provider, collection, url, stamp, digest, status, partial, *place in rows:
                    index.execute(
                        "REPLACE INTO held VALUES (?)", [identity(provider, collection, url, stamp)]
                    )
                    if digest and status and not partial:
                        row = (provider, digest, status, shard, *place)
                        index.execute("REPLACE INTO contents VALUES (?, ?, ?, ?, ?, ?)", row)

    def holds(self, capture: Capture) -> bool:
        with self.opened() as index:
            return bool(
                index.execute("SELECT 1 FROM held WHERE identity = ?", (identity_of(capture),)).fetchone()
            )

    def has_bytes_of(self, capture: Capture) -> bool:
        return bool(self.spots([capture]))

    def spots(self, captures: list[Capture]) -> dict[Payload, Spot]:
        query = "SELECT shard, offset, length FROM contents WHERE provider = ? AND digest = ? AND status = ?"
        with self.opened() as index:
            contents = filter(None, map(content_of, captures))
            found = ((content, index.execute(query, content).fetchone()) for content in contents)
            return {content: Spot(*row) for content, row in found if row}
