# Keeps CPython's compiler, interpreter and built-ins busy.
SOURCE = "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\n"
while True:
    names = {}
    exec(compile(SOURCE, "fib", "exec"), names)
    rows = [{"name": f"row{i:03}", "weight": names["fib"](i % 7) / 3, "big": 7 ** i} for i in range(40)]
    rows.sort(key=lambda row: (-row["weight"], row["name"].upper()))
    eval(repr(rows))
