"""Writes a kernel's entry in LLVM's language: it checks and unpacks the arguments, and calls it.

Doing that in Python would take longer than stepping a few lanes. numba's own entry needs numba.
"""

from typing import Any

import numpy
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from simplerace_games.native.kinds import Kind

_NUMBERS = {bool: types.boolean, int: types.int64, float: types.float64}
_INT = ir.IntType(32)
_WITH_FORMAT_AND_STRIDES = 0x1C  # PyBUF_RECORDS_RO
_VIEW = ("buf", "obj", "len", "itemsize", "readonly", "ndim", "format", "shape", "strides")


def numba_type(kind: Kind) -> Any:
    if kind.of in _NUMBERS:
        return _NUMBERS[kind.of]
    if kind.of is not memoryview:
        return types.BaseTuple.from_types([*map(numba_type, kind.items)], kind.of)
    item, layout = from_dtype(numpy.dtype(kind.format)), "C" if kind.is_contiguous else "A"
    if not kind.dimensions:
        return item
    return types.Array(item, kind.dimensions, layout, readonly=kind.is_read_only)


class Entry:
    def __init__(self, context: Any, module: Any, name: str) -> None:
        pointer = context.get_argument_type(types.pyobject)
        self._function = ir.Function(module, ir.FunctionType(pointer, [pointer] * 2), name)
        self._context, self._builder = context, ir.IRBuilder(self._function.append_basic_block())
        self._python = context.get_python_api(self._builder)
        self._mismatch = self._function.append_basic_block()
        self._views: list[Any] = []

    def write(self, kind: Kind, compiled: Any) -> None:
        """Write the body, for arguments of that kind and numba's result of compiling for them."""
        context, builder, python = self._context, self._builder, self._python
        arguments, live_kind = self._function.args
        values = cgutils.unpack_tuple(builder, self._unpack(arguments, kind, live_kind))
        with builder.if_then(cgutils.is_not_null(builder, python.err_occurred())):
            self._return(python.get_null_object())  # an int was too large
        callee = context.declare_function(builder.module, compiled.fndesc)
        returns = compiled.signature.return_type
        thread = python.save_thread()
        status, result = context.call_conv.call_function(
            builder, callee, returns, compiled.signature.args, values
        )
        python.restore_thread(thread)
        with builder.if_then(status.is_error):
            python.err_set_string("PyExc_RuntimeError", f"{compiled.fndesc.qualname} raised")
            self._return(python.get_null_object())
        self._return(python.from_native_return(returns, result, None))

        builder.position_at_end(self._mismatch)
        python.err_clear()
        python.incref(live_kind)
        self._return(live_kind)

    def _return(self, value: Any) -> None:
        for view in self._views:  # one that was never filled is all zeros, and is left alone
            self._call("PyBuffer_Release", ir.VoidType(), view)
        self._builder.ret(value)

    def _unpack(self, value: Any, kind: Kind, live_kind: Any) -> Any:
        if kind.of is memoryview:
            return self._unpack_buffer(value, kind)
        builder, python = self._builder, self._python
        own_type = self._call("PyObject_Type", python.pyobj, value)
        python.decref(own_type)
        self._require(own_type, python.tuple_getitem(live_kind, Kind._fields.index("of")))
        if kind.of is float:
            return python.float_as_double(value)
        if kind.of in (int, bool):
            whole = python.long_as_longlong(value)
            return whole if kind.of is int else builder.trunc(whole, cgutils.bool_t)
        self._require(python.tuple_size(value), len(kind.items))
        live_items = python.tuple_getitem(live_kind, Kind._fields.index("items"))
        items = [
            self._unpack(python.tuple_getitem(value, n), item, python.tuple_getitem(live_items, n))
            for n, item in enumerate(kind.items)
        ]
        return self._context.make_tuple(builder, numba_type(kind), items)

    def _unpack_buffer(self, value: Any, kind: Kind) -> Any:
        context, builder, wanted = self._context, self._builder, numba_type(kind)
        size, text = cgutils.intp_t, cgutils.voidptr_t
        sizes = size.as_pointer()
        layout = [text, text, size, size, _INT, _INT, text, sizes, sizes, sizes, text]
        view = cgutils.alloca_once(builder, ir.LiteralStructType(layout))
        with builder.goto_entry_block():
            builder.store(view.type.pointee(None), view)
        self._views.append(view)
        flags = _INT(_WITH_FORMAT_AND_STRIDES)
        self._require(self._call("PyObject_GetBuffer", _INT, value, view, flags), 0)
        field = dict(zip(_VIEW, cgutils.unpack_tuple(builder, builder.load(view)), strict=False))
        self._require(field["ndim"], kind.dimensions)
        self._require(field["readonly"], int(kind.is_read_only))
        for at, letter in enumerate(kind.format.encode() + b"\0"):
            self._require(builder.load(builder.gep(field["format"], [size(at)])), letter)
        if not kind.dimensions:
            cell = builder.bitcast(field["buf"], context.get_data_type(wanted).as_pointer())
            return context.unpack_value(builder, wanted, cell)
        is_contiguous = self._call("PyBuffer_IsContiguous", _INT, view, cgutils.int8_t(ord("C")))
        self._require(is_contiguous, int(kind.is_contiguous))
        shape, strides = (
            [builder.load(builder.gep(field[name], [size(n)])) for n in range(kind.dimensions)]
            for name in ("shape", "strides")
        )
        array = context.make_array(wanted)(context, builder)
        data = builder.bitcast(field["buf"], array.data.type)
        populate_array(array, data, shape, strides, field["itemsize"], meminfo=None)
        return array._getvalue()

    def _require(self, value: Any, wanted: Any) -> None:
        wanted = value.type(wanted) if isinstance(wanted, int) else wanted
        builder, onward = self._builder, self._function.append_basic_block()
        builder.cbranch(builder.icmp_unsigned("==", value, wanted), onward, self._mismatch)
        builder.position_at_end(onward)

    def _call(self, name: str, returns: Any, *values: Any) -> Any:
        signature = ir.FunctionType(returns, [each.type for each in values])
        function = cgutils.get_or_insert_function(self._builder.module, signature, name)
        return self._builder.call(function, values)
