"""How the CPU twin's loops are compiled, and three steps that Numba cannot express."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from warploom.gpu_kernels.lda.shapes import VECTOR_WIDTH
from warploom.jit import Function, serial
from warploom.values.mixtures import LEADING

# Without Numba's runtime a function cannot allocate, but nor does it count references to arrays:
# atomic operations, for which all threads would contend at every token.
_BARE = {"_nrt": False, "no_cfunc_wrapper": True}


def bare(function: Function) -> Function:
    """Compile on first call and cache on disk. The caller owns every array."""
    return serial(function, **_BARE)


def regrouping(function: Function) -> Function:
    """As `bare`, but sums of floats may be regrouped, so that they run on vector units."""
    return serial(function, fastmath={"reassoc"}, **_BARE)


def inlined(function: Function) -> Function:
    """A helper of `bare` functions, compiled into each."""
    return serial(function, forceinline=True, no_cpython_wrapper=True, **_BARE)


def _address(context: Any, builder: Any, kind: Any, array: Any, *indexes: Any) -> Any:
    made = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, made, list(indexes))


def _prefetch(_: Any, table: Any, row: Any, column: Any) -> Any:
    """Ask the cache for `table[row, column]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cell = builder.bitcast(_address(context, builder, table, *arguments), cgutils.voidptr_t)
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, keep, data = int32(0), int32(3), int32(1)
        builder.call(function, [cell, to_read, keep, data])

    return numba.void(table, numba.intp, numba.intp), generate


def _sum_by_lane(_: Any, table: Any, row: Any, beta: Any, scales: Any, running: Any) -> Any:
    """Set `running[k] = running[k - VECTOR_WIDTH] + (table[row, k] + beta) * scales[k]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        ints, floats = (
            ir.VectorType(ir.IntType(32), VECTOR_WIDTH),
            ir.VectorType(ir.FloatType(), VECTOR_WIDTH),
        )

        def vector(kind: Any, position: int, *indexes: Any) -> Any:
            array = signature.args[position], arguments[position]
            return builder.bitcast(_address(context, builder, *array, *indexes), kind.as_pointer())

        betas = floats(None)
        for lane in range(VECTOR_WIDTH):
            betas = builder.insert_element(betas, arguments[2], ir.IntType(32)(lane))
        sums = cgutils.alloca_once_value(builder, floats(None))
        width = builder.extract_value(
            context.make_array(table)(context, builder, arguments[0]).shape, 1
        )
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(VECTOR_WIDTH)) as (
            k,
            _,
        ):
            counts = builder.sitofp(builder.load(vector(ints, 0, arguments[1], k), align=4), floats)
            masses = builder.fmul(
                builder.fadd(counts, betas), builder.load(vector(floats, 3, k), align=4)
            )
            builder.store(builder.fadd(builder.load(sums), masses), sums)
            builder.store(builder.load(sums), vector(floats, 4, k), align=4)

    return numba.void(table, numba.intp, numba.float32, scales, running), generate


def _claim(_: Any, chances: Any, scaled: Any, weight: Any, sums: Any) -> Any:
    """`sums += chances * weight / (chances @ scaled)`, on rows of LEADING floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats, lanes = (ir.VectorType(kind, LEADING) for kind in (ir.FloatType(), ir.IntType(32)))

        def row(position: int) -> Any:
            array = context.make_array(signature.args[position])
            data = array(context, builder, arguments[position]).data
            return builder.bitcast(data, floats.as_pointer())

        def shuffled(vector: Any, order: list[int]) -> Any:
            return builder.shuffle_vector(vector, vector, lanes(order))

        each = builder.load(row(0), align=4)
        total, apart = builder.fmul(each, builder.load(row(1), align=4)), LEADING
        while apart := apart // 2:
            total = builder.fadd(total, shuffled(total, [j ^ apart for j in range(LEADING)]))
        first = ir.IntType(32)(0)
        share = builder.fdiv(arguments[2], builder.extract_element(total, first))
        shares = shuffled(builder.insert_element(floats(None), share, first), [0] * LEADING)
        added = builder.fadd(builder.load(row(3), align=4), builder.fmul(each, shares))
        builder.store(added, row(3), align=4)

    return numba.void(chances, scaled, numba.float32, sums), generate


claim: Any = intrinsic(_claim)
prefetch: Any = intrinsic(_prefetch)
sum_by_lane: Any = intrinsic(_sum_by_lane)
