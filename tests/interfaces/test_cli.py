import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from support.world import COMMAND

from pastweb.cli import main
from pastweb.operations import table
from pastweb.testing import Answer

URL = "https://example.org/"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


@pytest.mark.parametrize(
    ("words", "start"),
    [
        (["snapshots", ""], "target: is required"),
        (["snapshots", "not a url"], "target: expected an http or https URL"),
        (["snapshots", "a.example/" + "x" * 2_048], "target: 2,058 characters is past the limit of 2,048"),
        (["snapshots", URL, "--from", "2019-02-30"], "--from: expected a time such as"),
        (
            ["snapshots", URL, "--from", "2020", "--to", "2019"],
            "--from: expected a time no later than the end",
        ),
        (["snapshots", URL, "--provider", "waybak"], "--provider: expected all, or any of wayback"),
        (["snapshots", URL, "--limit", "-1"], "--limit: expected a whole number from 1 to 100"),
        (["snapshots", URL, "--per", "week"], "--per: expected one of capture, change"),
        (
            ["snapshots", URL, "--colour"],
            "unknown argument '--colour'; snapshots accepts: -h, --provider",
        ),
        (["snapshots", URL, "--collection", "7"], "--collection: no provider asked takes one"),
        (["content", URL, "--offset", "999"], "--offset: expected a position from 0 to 6"),
        (["content", URL, "--timestamp"], "argument --timestamp: expected one argument"),
        (["search", "harbour", "fees"], "unknown argument 'fees'; put a value of several words in quotes"),
        (["history", URL, "--re"], "unknown argument '--re'; history accepts: -h, --find, --regex,"),
        (["diff", URL], "--before: is required"),
        (
            ["diff", URL, "--before", "2020", "--after", "2019"],
            "--before: expected a time no later than after",
        ),
        (["history", URL, "--regex"], "--find: is required with regex"),
        (["content", URL, "--max-chars", "many"], "--max-chars: expected a whole number"),
        (["list", "--date-from", "soon"], "--date-from: expected a time"),
        (["snapshot"], "command: expected one of history, snapshots"),
    ],
)
def test_a_wrong_call_gets_one_line_that_names_the_argument(wayback, capsys, words, start):
    wayback.holds(URL, "2019")
    assert main(words) == 2
    printed = capsys.readouterr()
    assert printed.err.startswith(f"pastweb: {start}")
    assert (printed.out, printed.err.count("\n")) == ("", 1)


def test_a_failure_exits_1_on_stderr(world, wayback):
    wayback.answers(Answer(status=503))
    ran = world.run("snapshots", URL)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "wayback: unavailable" in ran.stderr


def test_help_lists_every_command_and_each_has_its_own(world, capsys):
    overview = world.run("--help").stdout
    for command in (*table.COMMANDS, "mcp", "serve", "demo"):
        assert f"\n  {command} " in overview
        with pytest.raises(SystemExit):
            main([command, "--help"])
        assert capsys.readouterr().out.startswith(f"usage: pastweb {command}")


@pytest.mark.parametrize("command", table.COMMANDS)
def test_a_summary_is_the_first_sentence_of_its_description(command):
    assert f"{table.load(command).description} ".startswith(f"{table.summary(command)}. ")


@pytest.mark.parametrize("flags", [["--no-cache"], ["--cache", "false"], ["--cache=false"]])
def test_the_cache_can_be_bypassed_in_any_usual_spelling(wayback, flags):
    assert [main(["snapshots", *flags, URL]) for _ in range(2)] == [0, 0]
    assert len(wayback.index_queries) == 2


def test_json_gives_the_fields_and_a_value_may_start_with_a_hyphen(world, wayback):
    wayback.holds(URL, "2019", "<p>Down -5% in 東京</p>")
    ran = world.run(
        "content", URL, "--find", "-5%", "--json", env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    fields = json.loads(ran.stdout)
    assert fields["served"]["capture"]["time"] == "2019-01-01T00:00:00Z"
    assert fields["excerpt"]["passages"][0]["text"] == "Down -5% in 東京"


def test_limit_0_streams_every_row_and_a_break_is_a_failure(world, wayback):
    wayback.rows_per_page = 100
    for minute in range(250):
        wayback.holds(URL, f"2019-03-01T{minute // 60:02}:{minute % 60:02}")
    lines = world.run("snapshots", URL, "--limit", "0").stdout.splitlines()
    assert [line.split(".")[0] for line in lines[1:251]] == [str(number) for number in range(1, 251)]
    assert lines[251].startswith("[provider=all] 250 snapshot(s)")
    wayback.handle(lambda seen: Answer(status=503) if seen.parameter("resumeKey") else None)
    ran = world.run("snapshots", URL, "--limit", "0", "--json", "--no-cache")
    assert (ran.returncode, len([json.loads(line) for line in ran.stdout.splitlines()])) == (1, 100)
    assert "incomplete" in ran.stderr


def test_csv_opens_safely_in_a_spreadsheet(world, wayback):
    wayback.holds('https://example.org/?a="b",c;=1+1', "2019", type="=cmd|calc")
    (row,) = csv.DictReader(io.StringIO(world.run("snapshots", "example.org/*", "--csv").stdout))
    assert row["type"] == "'=cmd|calc"
    assert row["url"] == 'https://example.org/?a="b",c%3B=1+1'


@posix_only
def test_ctrl_c_stops_at_once_without_a_traceback(wayback):
    wayback.hangs()
    with subprocess.Popen([*COMMAND, "content", URL, "--timeout", "600"], stderr=subprocess.PIPE) as running:
        while not wayback.requests:
            time.sleep(0.01)
        running.send_signal(signal.SIGINT)
        assert running.communicate(timeout=30)[1] == b""
    assert running.returncode == 130


def test_help_has_fuller_words_than_the_tool_list_can_afford(world):
    assert "Seconds for the whole call" in " ".join(world.run("history", "--help").stdout.split())


def test_what_follows_two_hyphens_is_the_query(world, capsys):
    assert main(["search", "--max", "1", "--", "-draft"]) == 0
    assert 'for "-draft"' in capsys.readouterr().out


def test_flags_are_taken_under_their_other_names_and_a_high_limit_is_lowered(wayback, capsys):
    for year in ("2018", "2019"):
        wayback.holds(URL, year, "<p>Use --at here</p>")
    assert main(["content", URL, "--at=March 2018", "--phrase", "--at", "--format", "html"]) == 0
    assert "captured: 2018" in (printed := capsys.readouterr().out)
    assert '"--at" has 1 match' in printed
    assert main(["snapshots", URL, "--max", "500"]) == 0
    assert capsys.readouterr().err.startswith("pastweb: --limit was lowered to 100")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("words", [["list"], ["--help"], ["content", URL], ["snapshots", URL, "--csv"]])
def test_a_full_disk_gets_one_line_and_a_closed_pipe_none(world, wayback, words):
    wayback.holds(URL, "2019", "<p>Long words</p>" * 2_000)
    unread, closed = os.pipe()
    os.close(unread)
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        ran = world.run(*words, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert ran.returncode == 1
    assert ran.stderr.splitlines()[-1].startswith("pastweb: the output is incomplete: No space")
    ran = world.run(*words, capture_output=False, stdout=closed, stderr=subprocess.PIPE)
    os.close(closed)
    assert ran.returncode == 141
    assert "pastweb:" not in ran.stderr
    assert "Error" not in ran.stderr


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("typed", "completed"),
    [("hist", "history"), ("content --ti", "--timeout --timestamp"), ("diff --format r", "raw")],
)
def test_bash_completes_commands_flags_and_choices(world, typed, completed):
    script = f"""{world.run("completion", "bash").stdout}
        COMP_WORDS=(pastweb {typed}); COMP_CWORD={len(typed.split())}
        _shtab_pastweb; echo "${{COMPREPLY[@]}}"
    """
    ran = subprocess.run(["bash"], input=script, capture_output=True, text=True)
    assert sorted(ran.stdout.split()) == completed.split()


@pytest.mark.parametrize("flags", [[], ["--limit", "0"]])
def test_several_targets_share_one_csv_table_and_each_fails_alone(wayback, capsys, flags):
    for url in (URL, "https://example.com/"):
        wayback.holds(url, "2019")
    assert main(["snapshots", URL, "ftp://a.example", "example.com", "--csv", *flags]) == 1
    printed = capsys.readouterr()
    assert [row["url"] for row in csv.DictReader(io.StringIO(printed.out))] == [URL, "https://example.com/"]
    assert 'pastweb: "ftp://a.example"' in printed.err


@pytest.mark.parametrize(
    ("words", "start"),
    [
        (["snapshots", URL, "--file", "missing.txt"], "--file: 'missing.txt' cannot be read"),
        (["snapshots", URL, "--csv", "--json"], "--csv: cannot be combined"),
        (["snapshots", URL, "a.example", "--csv", "--to", "x"], f'"{URL}": --to: expected a time'),
        (["content", URL, "a.example", "--body"], "--body: is for one page"),
    ],
)
def test_an_option_that_only_the_command_has_is_named_by_its_flag(world, capsys, words, start):
    assert main(words)
    assert capsys.readouterr().err.startswith(f"pastweb: {start}")


def test_out_and_body_are_among_the_flags_that_are_accepted(world, capsys):
    assert main(["content", URL, "--colour"]) == 2
    assert capsys.readouterr().err.endswith("--json, --out, --body\n")


def test_the_overview_loads_no_library():
    script = "import sys, pastweb.cli.parser as p; p.summaries(); print('msgspec' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
