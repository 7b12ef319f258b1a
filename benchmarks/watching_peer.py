"""changedetection.io's own conversion and comparison, at its defaults. It runs in the peers' environment.

Each line in is a page's captures, and each line out its steps, their CPU time, and that of converting alone.
"""

import json
import re
import sys
import time


def refuse_the_network(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise RuntimeError("the peer is only to convert and compare")


def marked(diff, kinds):
    return " ".join(re.findall(rf"(?s)@(?:{kinds})_PLACEMARKER_OPEN(.*?)@\w+?_PLACEMARKER_CLOSED", diff))


def main():
    sys.addaudithook(refuse_the_network)
    from loguru import logger

    logger.remove()
    from changedetectionio import html_tools
    from changedetectionio.diff import render_diff
    from changedetectionio.processors.text_json_diff.processor import ChecksumCalculator

    for line in sys.stdin:
        captures, steps, before, last = json.loads(line), [], None, None
        started = time.process_time()
        texts = [html_tools.html_to_text(html_tools.workarounds_for_obfuscations(html)) for html in captures]
        converting_s = time.process_time() - started
        for text in texts:
            checksum = ChecksumCalculator.calculate(text, ignore_whitespace=True)
            if checksum == last:
                steps.append(None)
                continue
            if last:
                diff = render_diff(before, text)
                steps.append([marked(diff, "removed|changed"), marked(diff, "added|changed_into")])
            before, last = text, checksum
        print(json.dumps([steps, time.process_time() - started, converting_s]), flush=True)


if __name__ == "__main__":
    main()
