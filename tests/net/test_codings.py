import gzip
import sys
import zlib

import brotli
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pastweb.net.codings import decode_body

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PAGE = b"<p>Harbour fees</p>"
CODINGS = pytest.mark.parametrize(
    ("coding", "compress"),
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("deflate", lambda body: zlib.compress(body, wbits=-15)),
        ("br", lambda body: brotli.compress(body, quality=1)),
        ("zstd", zstd.compress),
        ("deflate, GZIP", lambda body: gzip.compress(zlib.compress(body))),
    ],
)


def decode(received, coding, type="text/html"):
    return decode_body(received, (("Content-Type", type), ("Content-Encoding", coding)), 100_000)


def test_gzip_under_a_blank_header_is_undone():
    assert decode(gzip.compress(PAGE), "") == (PAGE, True)


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "zstd"])
@pytest.mark.parametrize(
    "body", [PAGE, b"Harbour fees", b"\n<html>", b'{"a": 1}', b"[1, 2]", b"Aa fees", b"; fees"]
)
def test_a_plain_body_under_a_stale_header_is_left_alone(coding, body):
    assert decode(body, coding) == (body, True)


@pytest.mark.parametrize("type", ["application/gzip", "application/x-tar", "application/octet-stream"])
def test_a_tarball_stays_compressed(type):
    tarball = gzip.compress(bytes(1_024))
    assert decode(tarball, "", type) == (tarball, True)


@CODINGS
@settings(derandomize=True, deadline=None, max_examples=25)
@given(body=st.binary(min_size=1))
def test_each_coding_is_undone(coding, compress, body):
    assert decode(compress(body), coding) == (body, True)


@CODINGS
def test_a_bomb_is_cut_at_the_limit(coding, compress):
    assert decode(compress(bytes(5_000_000)), coding) == (bytes(100_000), False)


@CODINGS
def test_a_cut_stream_gives_its_start_and_says_so(coding, compress):
    whole = b"".join(b"<p>%d" % number for number in range(5_000))
    received = compress(whole)
    body, is_whole = decode(received[: len(received) // 2], coding)
    assert whole.startswith(body) and not is_whole
