"""Telling a bot that waits for more input, and so will never answer, from one that is slow."""

import asyncio

from simplerace_server.clock import Clock
from simplerace_server.launch import process_tree
from simplerace_server.launch.lines.pipes import Pipes
from simplerace_server.launch.lines.translator import Translator
from simplerace_server.launch.process_tree import ProcessTree

HEADER_POLL_SECONDS = 0.01
CHECK_SECONDS = 0.25
CHECKS_WHILE_READING = 4
CHECKS_WHILE_SLEEPING = 32  # where the system does not say what it waits for
FINAL_OUTPUT_SECONDS = 1


async def until_it_reads(translator: Translator, pipes: Pipes, clock: Clock) -> None:
    """Reading the column names is this bot's hello: what it does before that is free."""
    while pipes.has_unread_input() and not translator.bytes_received:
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
    received = reading = sleeping = 0
    while reading < CHECKS_WHILE_READING and (may_sleep or sleeping < CHECKS_WHILE_SLEEPING):
        await clock.wait(CHECK_SECONDS, until=exited)
        if exited.done():  # a child of it may keep its output open
            await clock.wait(FINAL_OUTPUT_SECONDS)
            translator.connection_lost(None)
            return
        is_idle = bool(translator.owed) and received == translator.bytes_received
        received = translator.bytes_received
        if is_idle and tree:
            tree.scan()
            is_idle = tree.is_idle()
        sleeping = sleeping + 1 if is_idle and not translator.answered else 0
        reading = reading + 1 if is_idle and tree and tree.waits_for_input() else 0
    translator.end_input()
    await clock.wait(FINAL_OUTPUT_SECONDS)
    translator.explain_stall()
