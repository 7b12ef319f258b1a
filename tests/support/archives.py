"""Archives with the habits of real ones, which the stand-in is too well behaved to have."""

import re

from pastweb.model import times, urls
from pastweb.testing import Answer, LoopbackServer
from support.world import UNPACED


class WilfulArchive(LoopbackServer):
    """Its index heeds only the URL. As in pywb, replay passes over a page's redirects to itself."""

    def __init__(self):
        super().__init__()
        self.held = []
        self.links_neighbours = False
        self.handle(lambda seen: self._index(seen) if seen.path == "/cdx" else self._replay(seen))

    def holds(self, url, at, body="<p>A page.</p>", *, status=200, to=None):
        self.held.append((times.parse_period(at, "at").start, url, 301 if to else status, body, to))
        self.held.sort(key=lambda row: row[0])

    def _of(self, url):
        return [row for row in self.held if urls.surt(row[1]) == urls.surt(url)]

    def _address(self, row):
        return f"{self.url}/web/{times.stamp(row[0])}id_/{row[1]}"

    def _index(self, seen):
        lines = [
            f"{urls.surt(url)} {times.stamp(time)} {url} text/html {status} D{abs(hash(body))} 1\n"
            for time, url, status, body, _ in self._of(seen.parameter("url"))
        ]
        return Answer("".join(lines), headers={"Content-Type": "text/plain"})

    def _replay(self, seen):
        stamp, asked_url = re.fullmatch(r"/web/(\d+)id_/(.+)", seen.target).groups()
        asked, series = times.parse_period(stamp, "stamp").start, self._of(asked_url)
        playable = [row for row in series if urls.surt(row[4] or "") != urls.surt(asked_url)]
        if not playable:
            return None
        time, url, status, body, to = row = min(playable, key=lambda row: abs(row[0] - asked))
        links, place = [f'<{url}>; rel="original"'], series.index(row)
        for relation, index in (("first", 0), ("prev", place - 1), ("next", place + 1)):
            if self.links_neighbours and 0 <= index < len(series):
                links.append(f'<{self._address(series[index])}>; rel="{relation} memento"')
        headers = {"Content-Type": "text/html", "Memento-Datetime": times.http_date(time)}
        return Answer(body, status, headers | {"Link": ", ".join(links)} | ({"Location": to} if to else {}))


def wilful(world, name):
    server = world.server(WilfulArchive)
    addresses = {"index": f"{server.url}/cdx", "replay": f"{server.url}/web/{{timestamp}}id_/{{url}}"}
    world.provider(name, dialect="cdx", **addresses, **UNPACED)
    return server
