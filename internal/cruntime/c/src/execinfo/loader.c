/* glibc 2.35 and later have _dl_find_object, which takes no lock. Elsewhere we follow the list that
 * loaders keep for debuggers. The choice is made at run time, so that one build serves them all. */
#include "loader.h"

#include "memory.h"
#include "system.h"

#include <link.h>

enum { MOST_LIBRARIES = 1 << 14 }; /* a list that changes while it is read could seem endless */

/* The public first fields of struct link_map. */
struct link {
    uintptr_t bias, name, dynamic, next;
};

/* struct dl_find_object, which older headers lack. */
struct found_object {
    uint64_t flags;
    uintptr_t start, end, link, eh_frame_hdr;
    uint64_t reserved[7];
};

extern int find_object(void *, struct found_object *) __asm__("_dl_find_object") __attribute__((weak));
extern const char *glibc_version(void) __asm__("gnu_get_libc_version") __attribute__((weak));
extern uintptr_t musl_debug __asm__("_dl_debug_addr") __attribute__((weak));

/* musl's dlclose does nothing. */
static bool can_unload(void)
{
    return find_object || glibc_version;
}

static uintptr_t first_link(uintptr_t debug)
{
    if (!debug && &musl_debug) /* its loader was run as a command, and is what the kernel calls the program */
        debug = musl_debug;
    return debug ? memory_word(debug + offsetof(struct r_debug, r_map)) : 0;
}

static bool read_link(uintptr_t address, bool permanent, struct link *link)
{
    if (!permanent)
        return memory_copy(link, address, sizeof *link);
    copy_bytes(link, (const void *)address, sizeof *link);
    return true;
}

/* dlopen adds to the end of the list, so all up to the loader itself was there from the start. */
static bool is_permanent(uintptr_t debug, uintptr_t wanted)
{
    if (!can_unload())
        return true;
    uintptr_t loader = auxiliary_value(AT_BASE);
    struct link link;
    for (uintptr_t at = loader ? first_link(debug) : 0; at && read_link(at, true, &link); at = link.next) {
        if (at == wanted || link.bias == loader)
            return at == wanted;
    }
    return false;
}

/* Libraries are linked at address 0, so the one to look at has the highest bias under the address. */
static bool search_list(uintptr_t debug, uintptr_t address, struct found_object *found)
{
    struct link link;
    uintptr_t at = first_link(debug);
    found->start = 0;
    for (int i = 0; at && i < MOST_LIBRARIES && read_link(at, !can_unload(), &link); i++, at = link.next) {
        if (found->start < link.bias && link.bias <= address) {
            found->start = link.bias;
            found->link = at;
        }
    }
    return found->start != 0;
}

bool loader_find(uintptr_t debug, uintptr_t address, struct library *library)
{
    struct found_object found;
    if (find_object ? find_object((void *)address, &found) != 0 : !search_list(debug, address, &found))
        return false;
    struct link link;
    bool permanent = is_permanent(debug, found.link);
    if (!read_link(found.link, permanent, &link))
        return false;
    *library = (struct library){.header = found.start, .name = link.name, .permanent = permanent};
    return true;
}

uintptr_t loader_header_of(uintptr_t address)
{
    struct found_object found;
    return find_object && find_object((void *)address, &found) == 0 ? found.start : 0;
}
