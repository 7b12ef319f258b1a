import asyncio

import pytest
from interfaces.guesses import ENTRY, FILE, LIVE, PLAIN, UNCLEAR, URL
from mcp import Client

import pastweb


@pytest.fixture
def call(world, wayback, site):
    for year in (2018, 2019, 2020):
        wayback.holds(URL, f"{year}-03", f"<p>The fee is {year} euros.</p>")
    live = site.serve("/", "<p>Open today</p>")
    with pastweb.Archive() as archive:
        real = {LIVE: live, ENTRY: archive.fetch(live).id, FILE: archive.list().entries[0].file}

    async def ask(tool, arguments):
        given = {name: real.get(str(value), value) for name, value in arguments.items()}
        async with Client(pastweb.create_mcp_server()) as client:
            result = await client.call_tool(tool, given)
        return result.is_error, result.content[0].text

    return lambda tool, arguments: asyncio.run(ask(tool, arguments))


@pytest.mark.parametrize(("tool", "guess", "meant"), PLAIN, ids=str)
def test_a_guess_whose_meaning_is_plain_is_answered(call, tool, guess, meant):
    is_error, text = call(tool, guess)
    assert not is_error, text
    if isinstance(meant, str):
        assert meant in text
    else:
        assert call(tool, guess) == call(tool, meant)  # both from the cache


@pytest.mark.parametrize(("tool", "guess", "start"), UNCLEAR, ids=str)
def test_a_guess_that_could_mislead_is_refused(call, tool, guess, start):
    is_error, text = call(tool, guess)
    assert is_error
    assert text.startswith(start)
