#include "memory.h"

#include "system.h"

#include <sys/uio.h>

bool memory_probe(uintptr_t address)
{
    /* The kernel reads the signal set before it looks at the operation, which is a wrong one.
     * No sandbox forbids this call. */
    enum { NO_OPERATION = -1, SIGNAL_SET_SIZE = 8 };
    return address >= PAGE &&
           SYSTEM_CALL(SYS_rt_sigprocmask, NO_OPERATION, page_of(address), NULL, SIGNAL_SET_SIZE) == -EINVAL;
}

/* Leaves a moment in which the memory could go, so it is only the second choice. */
static bool probe_and_copy(void *to, uintptr_t from, size_t size)
{
    for (uintptr_t page = page_of(from); page < from + size; page += PAGE) {
        if (!memory_probe(page))
            return false;
    }
    copy_bytes(to, (const void *)from, size);
    return true;
}

bool memory_copy(void *to, uintptr_t from, size_t size)
{
    if (from < PAGE || from + size < from)
        return false;
    struct iovec local = {to, size}, remote = {(void *)from, size};
    long copied = SYSTEM_CALL(SYS_process_vm_readv, SYSTEM_CALL(SYS_gettid, 0), &local, 1, &remote, 1, 0);
    if (copied < 0 && copied != -EFAULT) /* a sandbox or an emulator refuses the call itself */
        return probe_and_copy(to, from, size);
    return copied == (long)size;
}
