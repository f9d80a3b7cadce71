/* A library whose builds differ only in the size of a frame, so that their code has the same addresses. */
int call_back(int (*callback)(void *))
{
    volatile char locals[FRAME_SIZE];
    locals[0] = 0;
    return callback(__builtin_return_address(0)) + locals[0];
}
