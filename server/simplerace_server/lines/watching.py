"""Telling a bot that waits for more input, and so will never answer, from one that is slow."""

import asyncio

from simplerace_server import process_tree
from simplerace_server.clock import Clock
from simplerace_server.lines.pipes import Pipes
from simplerace_server.lines.translator import Translator
from simplerace_server.process_tree import ProcessTree

HEADER_POLL_SECONDS = 0.01
LOOK_SECONDS = 0.25
LOOKS_AT_A_READER = 4
LOOKS_AT_A_SLEEPER = 32  # where the system does not say what it waits for
LAST_WORDS_SECONDS = 1


async def until_it_reads(translator: Translator, pipes: Pipes, clock: Clock) -> None:
    """Reading the column names is this bot's hello: what it does before that is free."""
    while pipes.has_unread_input() and not translator.bytes_heard:
        await clock.wait(HEADER_POLL_SECONDS)
    await clock.wait(HEADER_POLL_SECONDS)  # an answer to them is best told apart now


async def watch(
    translator: Translator,
    pid: int,
    exited: "asyncio.Future[int]",
    clock: Clock,
    *,
    may_sleep: bool,
) -> None:
    tree = ProcessTree(pid) if process_tree.AVAILABLE else None
    heard = reading = sleeping = 0
    while reading < LOOKS_AT_A_READER and (may_sleep or sleeping < LOOKS_AT_A_SLEEPER):
        await clock.wait(LOOK_SECONDS, until=exited)
        if exited.done():  # a child of it may keep its output open
            await clock.wait(LAST_WORDS_SECONDS)
            translator.connection_lost(None)
            return
        is_idle = bool(translator.owed) and heard == translator.bytes_heard
        heard = translator.bytes_heard
        if is_idle and tree:
            tree.scan()
            is_idle = tree.is_idle()
        sleeping = sleeping + 1 if is_idle and not translator.answered else 0
        reading = reading + 1 if is_idle and tree and tree.waits_for_input() else 0
    translator.end_input()
    await clock.wait(LAST_WORDS_SECONDS)
    translator.explain_stall()
