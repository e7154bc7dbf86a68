"""Shared by the tests of the commands."""

import fcntl

SHORT = "--seed 1 --rule steps=60 --rule waypoint_radius=120"
JSON_BOT = """
import json, os, socket
host, port = os.environ["SIMPLERACE_SERVER"].split(":")
stream = socket.create_connection((host, int(port))).makefile("rw")
def send(**message):
    print(json.dumps(message), file=stream, flush=True)
send(type="hello", protocol=1, name="raw", token=os.environ["SIMPLERACE_TOKEN"])
for message in map(json.loads, stream):
    if message["type"] == "frame":
        left = message["first_person"]["angle_to_waypoint"] > 0
        send(type="act", tick=message["tick"], motor=1, steer=-1 if left else 1)
"""


def is_free(lock):
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
