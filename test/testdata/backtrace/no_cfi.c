/* Built without unwind tables. Its frames have locals that it never writes, where stale addresses survive. */
__attribute__((noinline)) static int inner(int (*callback)(void))
{
    volatile char locals[200];
    locals[100] = 0;
    return callback() + locals[100];
}

int through_no_cfi(int (*callback)(void))
{
    volatile char locals[500];
    locals[250] = 0;
    return inner(callback) + locals[250];
}
