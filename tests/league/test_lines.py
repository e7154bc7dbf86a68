"""Hosted bots whose bot.toml names a protocol, under the real bubblewrap."""

import asyncio
from dataclasses import replace

import pytest

from simplerace_league.sandbox import hosted_bot
from simplerace_league.sandbox.hosted_bot import Source
from simplerace_protocol.errors import UserError
from simplerace_server.launch.process_tree import ProcessTree
from tests.league.harness import job_for, play_hosted, processes_with, verdicts, work
from tests.line_bots import CLIENT_OF_2007, CLIENT_OF_SCR, MISTAKES, SENSIBLE, old_client, perl
from tests.support import needs

JAVA_OF_2007 = """
import java.io.*;
import java.net.Socket;

public class Client {
    public static void main(String[] arguments) throws IOException {
        Socket server = new Socket("localhost", 6524);
        BufferedReader in = new BufferedReader(new InputStreamReader(server.getInputStream()));
        PrintWriter out = new PrintWriter(server.getOutputStream(), true);
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            if (words[0].equals("reset")) { out.println(4); continue; }
            double speed = Double.parseDouble(words[2]), angle = Double.parseDouble(words[3]);
            out.println(3 * (speed > 14 ? 0 : speed > 7 ? 1 : 2) + (angle > 0 ? 0 : 2));
        }
    }
}
"""
JAVA = {
    "bot.toml": 'build = "javac Client.java"\nrun = "java Client"\nprotocol = "legacy"',
    "Client.java": JAVA_OF_2007,
}


@pytest.fixture(autouse=True)
def has_perl():
    needs("perl")


@pytest.mark.parametrize(
    ("files", "sandboxed"),
    [
        pytest.param(perl(), True, id="lines"),
        pytest.param(perl(), False, id="lines-unconfined"),
        pytest.param(old_client(), False, id="legacy-unconfined"),
        pytest.param(JAVA, True, id="java-on-its-usual-port"),
    ],
)
async def test_a_bot_that_drives_like_sensible_gets_exactly_its_scores(tmp_path, files, sandboxed):
    if files is JAVA:
        needs("javac", "java")
    job = job_for(tmp_path, files, trials=3, steps=300, reserve_ms=5000)
    job = replace(job, host=job.host._replace(sandboxed=sandboxed))
    (mine,) = (await asyncio.to_thread(work, job)).sides
    (house,) = (await asyncio.to_thread(work, replace(job, sources=[Source("sensible")]))).sides
    assert mine.trials == house.trials and sum(each.score for each in mine.trials) > 5


@pytest.mark.parametrize("mistake", MISTAKES)
async def test_a_mistake_is_named(tmp_path, mistake):
    script, told = MISTAKES[mistake]
    (side,) = await play_hosted(tmp_path, perl(script))
    assert told in side.problem and "ok" not in verdicts(side)


async def test_the_builds_output_and_standard_error_are_logs_and_no_answers(tmp_path):
    files = perl('warn "thinking\\n";' + SENSIBLE)
    files["bot.toml"] += 'build = "echo built"'
    (side,) = await play_hosted(tmp_path, files)
    assert (verdicts(side), side.build_log, side.run_log) == ({"ok"}, "built\n", "thinking\n")


async def test_the_gateway_is_not_among_the_processes_that_are_charged(tmp_path, monkeypatch):
    gateways, charged = set(), set()

    class Watched(ProcessTree):
        def scan(self):
            super().scan()
            charged.update(self._living)
            gateways.update(processes_with("simplerace_bots.gateways"))

    monkeypatch.setattr(hosted_bot, "ProcessTree", Watched)
    (side,) = await play_hosted(tmp_path, old_client())
    assert verdicts(side) == {"ok"} and gateways and charged and not gateways & charged


async def test_a_client_of_scr_plays_over_udp(tmp_path):
    files = old_client(CLIENT_OF_SCR, port="")
    (side,) = await play_hosted(tmp_path, files, game="circuit", trials=1, steps=50)
    assert verdicts(side) == {"ok"} and side.started


async def test_an_old_clients_wrong_command_is_named(tmp_path):
    (side,) = await play_hosted(tmp_path, old_client(CLIENT_OF_2007.replace("$command\\n", "9\\n")))
    assert verdicts(side) == {"bad_message"} and "send a line with one digit" in side.problem


def test_an_unknown_sensor_gets_no_receipt(season):
    with pytest.raises(UserError, match="did you mean speed"):
        season.enter("ants", perl(keys='sensors = ["sped"]'))
    assert not season.entries()
