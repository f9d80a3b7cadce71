# For gdb: stops the program at random moments. Each time it writes N.core, and in N.json what gdb says of each frame.
import json
import os
import random
import signal
import threading

import gdb

NUMBERS = gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_PTR
POINTERS = gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF
SCRATCH = {
    "i386:x86-64": "rax rcx rdx rsi rdi r8 r9 r10 r11".split() + [f"xmm{n}.v2_int64[0]" for n in range(16)],
    "aarch64": [f"x{n}" for n in range(19)] + [f"v{n}.d.u[0]" for n in range(32) if not 8 <= n < 16],
}


def members(value, depth):
    for field in value.type.strip_typedefs().fields():
        if not hasattr(field, "bitpos") or field.bitpos is None:  # static, or a virtual base
            continue
        if field.is_base_class or not field.name:
            if field.type.strip_typedefs().code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
                yield from members(value[field], depth)
        else:
            yield field.name, describe(value[field], depth - 1)


def describe(value, depth):
    """Returns None if no part of the value is known."""
    try:
        t = value.type.strip_typedefs()
        if t.code in POINTERS and "<synthetic pointer>" in value.format_string(deref_refs=False, max_elements=1):
            return None
        if t.code in NUMBERS:
            return {"number": str(int(value))}
        if t.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            return {"referent": str(int(value.referenced_value().address))}
        if t.code == gdb.TYPE_CODE_FLT:
            return {"float": repr(float(value)), "size": t.sizeof}
        found = {}
        if depth > 0 and t.code == gdb.TYPE_CODE_ARRAY:
            parts = [describe(value[i], depth - 1) for i in range(min(t.range()[1] + 1, 6))]
            found = {"elements": parts} if any(parts) else {}
        elif depth > 0 and t.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
            parts = list(members(value, depth))
            names = [name for name, _ in parts]
            parts = {name: part for name, part in parts if part and names.count(name) == 1}
            found = {"members": parts} if parts else {}
        if found and value.address is not None:
            found["address"] = str(int(value.address))
        return found or None
    except (gdb.error, TypeError, ValueError):
        return None


def variables(frame):
    try:
        block = frame.block()
    except RuntimeError:
        return
    while block and not block.is_static:
        for symbol in block:
            if (symbol.is_argument or symbol.is_variable or symbol.is_constant) and symbol.addr_class != gdb.SYMBOL_LOC_UNRESOLVED:
                if symbol.is_constant and symbol.type.code == gdb.TYPE_CODE_ENUM and symbol.name in symbol.type.keys():
                    continue
                try:
                    value = describe(symbol.value(frame), 3)
                except (gdb.error, TypeError):
                    value = None
                yield {"name": symbol.name, "argument": symbol.is_argument, "value": value}
        block = None if block.function else block.superblock


def frames():
    frame = gdb.newest_frame()
    while frame:
        yield {"pc": hex(frame.pc()), "function": frame.name() or "", "inlined": frame.type() == gdb.INLINE_FRAME,
               "variables": list(variables(frame))}
        frame = frame.older()


def flip_scratch_registers():
    for name in SCRATCH[gdb.newest_frame().architecture().name()]:
        gdb.execute(f"set ${name} = ${name} ^ 0x5a5a5a5a5a5a5a5a")


def marked_frames():
    """Marks the values that gdb takes, in a caller, from a register that the callee was free to change."""
    plain = list(frames())
    flip_scratch_registers()
    flipped = list(frames())
    flip_scratch_registers()
    for one, other in zip(reversed(plain), reversed(flipped)):
        for a, b in zip(one["variables"], other["variables"]):
            a["scratch"] = one["pc"] != plain[0]["pc"] and a != b
    return plain


def sample(stops):
    gdb.execute("set backtrace past-main on")
    gdb.execute("set max-value-size unlimited")
    process, taken = gdb.selected_inferior(), 0
    for _ in range(4 * stops):
        if not process.pid:
            gdb.execute("starti", to_string=True)
        timer = threading.Timer(random.uniform(0.005, 0.04), os.kill, (process.pid, signal.SIGINT))
        timer.start()
        gdb.execute("continue", to_string=True)
        timer.cancel()
        if process.pid:
            gdb.execute(f"gcore {taken}.core", to_string=True)
            with open(f"{taken}.json", "w") as out:
                json.dump(marked_frames(), out)
            taken += 1
        if taken == stops:
            return
