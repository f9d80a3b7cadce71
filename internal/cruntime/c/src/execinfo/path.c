/* The file of a module. The loader's name for it may be relative to a folder that the program has left, or lead
 * through a link that has changed, and /proc/self/exe may be the loader. So the kernel's list of mappings is asked. */
#include "crash.h"

#include "system.h"
#include "text.h"

#include <fcntl.h>
#include <limits.h>

struct path {
    char text[PATH_MAX];
    size_t length;
};

static struct path program; /* as it was at the start, for a process that has since lost sight of /proc */

/* The state of reading a line such as "7f21c000-7f21e000 r--p 00000000 fe:00 1234   /lib/libc.so.6". */
struct line {
    uintptr_t ends[2];
    unsigned field; /* 0 and 1 are the ends, and the path is the first thing after them that starts with a slash */
};

/* Takes the next character of the list. Returns true at the end of the line that holds `address`. */
static bool take(struct line *line, char c, uintptr_t address, struct path *path)
{
    if (c == '\n') {
        if (range_has((struct range){line->ends[0], line->ends[1]}, address))
            return true;
        *line = (struct line){0};
        path->length = 0;
    } else if (line->field < 2 && (c == '-' || c == ' ')) {
        line->field++;
    } else if (line->field < 2) {
        line->ends[line->field] = line->ends[line->field] << 4 | (uintptr_t)(c <= '9' ? c - '0' : c - 'a' + 10);
    } else if ((path->length > 0 || c == '/') && path->length < sizeof path->text) {
        path->text[path->length++] = c;
    }
    return false;
}

static bool has_prefix(const struct path *path, const char *prefix)
{
    return path->length >= length_of(prefix) && are_same_bytes(path->text, prefix, length_of(prefix));
}

static bool ask_kernel(uintptr_t address, struct path *path)
{
    static char chunk[4096];
    struct line line = {0};
    bool found = false;
    path->length = 0;
    int list = (int)SYSTEM_CALL(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (list < 0)
        return false;
    for (long size; !found && (size = SYSTEM_CALL(SYS_read, list, chunk, sizeof chunk)) > 0;) {
        for (long i = 0; i < size && !found; i++)
            found = take(&line, chunk[i], address, path);
    }
    SYSTEM_CALL(SYS_close, list);
    if (!found || has_prefix(path, "/anon_hugepage") || has_prefix(path, "/memfd:")) /* code that was moved */
        path->length = 0;
    return path->length > 0;
}

void path_prepare(void)
{
    ask_kernel(auxiliary_value(AT_PHDR), &program);
}

static void ask_loader(const struct module *module, struct path *path)
{
    struct text text = {.buffer = path->text, .capacity = sizeof path->text};
    text_string_at(&text, module, module->is_program ? auxiliary_value(AT_EXECFN) : module->name);
    path->length = text.length < text.capacity ? text.length : text.capacity;
}

static const struct path *path_of(const struct module *module)
{
    static struct path found;
    if (ask_kernel(module->range.start, &found))
        return &found;
    if (module->is_program && program.length > 0)
        return &program;
    ask_loader(module, &found);
    return &found;
}

void path_add(struct text *text, const struct module *module)
{
    static const char deleted[] = " (deleted)";
    const struct path *path = path_of(module);
    size_t length = path->length, mark = sizeof deleted - 1;
    /* Another file may be at the path now. Only a build ID can tell the reader whether it is the same build. */
    if (module->build_id_note && length > mark && are_same_bytes(path->text + length - mark, deleted, mark))
        length -= mark;
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)path->text[i];
        if (c >= ' ') {
            text_char(text, (char)c);
            continue;
        }
        text_string(text, c < 010 ? "\\00" : "\\0"); /* in octal, as the kernel has written any newline */
        text_number(text, c, 8);
    }
}
