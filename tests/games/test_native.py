"""Kernels as machine code: what they take, and the cache that spares later processes numba."""

import os
import subprocess
import sys
from array import array
from typing import NamedTuple

import numpy
import pytest

from simplerace_games.jit import compiled


class Scale(NamedTuple):
    by: float
    is_on: bool


def total(values, scale):
    result = 0.0
    for at in range(len(values)):
        result += values[at] * scale.by if scale.is_on else 0
    return result, len(values)


def halve(number):
    if number < 0:
        raise ValueError("negative")
    return number // 2


def adding(amount):
    return lambda number: number + amount


def test_each_kind_of_argument_gives_what_python_gives():
    numbers = numpy.arange(6.0)
    buffers = [array("d", [1, 2]), array("d"), numbers, numbers[::-2], numbers.astype("f"), b"ab"]
    for values in buffers * 2:
        assert compiled(total)(values, Scale(0.5, True)) == total(values, Scale(0.5, True))
    assert len(compiled(total).entries) == 4
    for number in (7, 7.0, numpy.int64(7), numpy.float64(7)):
        assert repr(compiled(halve)(number)) == repr(halve(numpy.array(number).item()))


def test_a_call_lets_go_of_its_buffers():
    values = array("d", [1])
    before = sys.getrefcount(values)
    compiled(total)(values, Scale(0.5, True))
    compiled(total)(values, Scale(2, True))  # which the first entry refuses
    values.append(2)
    assert sys.getrefcount(values) == before


@pytest.mark.parametrize(
    ("number", "error"), [(-1, RuntimeError), (2**70, OverflowError), ("7", TypeError)]
)
def test_a_bad_argument_raises(number, error):
    with pytest.raises(error):
        compiled(halve)(number)


def test_closures_of_one_function_do_not_share_their_code():
    assert [compiled(adding(amount))(1) for amount in (1, 2)] == [2, 3]


@pytest.mark.slow
def test_only_a_process_without_a_good_cache_imports_numba(tmp_path):
    script, cache = tmp_path / "script.py", tmp_path / "cache"
    source = """
import math, sys
from simplerace_games.jit import compiled
print(compiled(lambda x: math.sin(x))(2.0) == math.sin(2.0), "numba" in sys.modules)
"""
    script.write_text(source)

    def run(folder=cache):
        env = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
        return subprocess.check_output([sys.executable, script], env=env, text=True).strip()

    assert [run(), run()] == ["True True", "True False"]
    (file,) = cache.iterdir()
    file.write_bytes(file.read_bytes()[:-9] + b"\xff" * 9)
    assert [run(), run()] == ["True True", "True False"]
    script.write_text(source.replace("sin", "cos"))
    assert run() == "True True"
    assert run(script / "not a folder") == "True True"
