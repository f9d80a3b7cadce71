/* backtrace_symbols and backtrace_symbols_fd. glibc words the two differently, and so do we:
 *
 *                      in memory                    to a file
 *   symbol             ./app(run+0x1c) [0x…]        ./app(run+0x1c)[0x…]
 *   at its start       ./app(run+0) [0x…]           ./app(run+0x0)[0x…]
 *   none               ./app(+0x122b) [0x…]         ./app(+0x122b)[0x…]
 *   none, and no bias  ./app() [0x…]                ./app[0x…]
 *   null               [(nil)]                      [0x0]
 */
#include "../../include/execinfo.h"
#include "dynsym.h"
#include "text.h"

#include <errno.h>
#include <stdlib.h>

static void add_number(struct text *text, uintptr_t value, const char *zero_in_memory)
{
    if (value == 0 && !text->to_file)
        text_string(text, zero_in_memory);
    else
        text_hex(text, value);
}

static void add_place(struct text *text, const struct module *module, uintptr_t address)
{
    size_t before = text->length;
    text_string_at(text, module, module->is_program ? (uintptr_t)program_invocation_name : module->name);
    if (text->length == before && module->is_program)
        return;
    struct symbol symbol = dynsym_find(module, address);
    if (symbol.name || module->bias || module->is_static) {
        text_char(text, '(');
        text_string_at(text, module, symbol.name);
        text_char(text, '+');
        add_number(text, address - (symbol.name ? symbol.address : module->bias), "0");
        text_string(text, text->to_file ? ")" : ") ");
    } else if (!text->to_file) {
        text_string(text, "() ");
    }
}

static void add_line(struct text *text, uintptr_t address)
{
    struct module scratch, *module = module_find(address, &scratch);
    if (module)
        add_place(text, module, address);
    text_char(text, '[');
    add_number(text, address, "(nil)");
    text_char(text, ']');
    text_char(text, text->to_file ? '\n' : '\0');
}

char **backtrace_symbols(void *const *buffer, int size)
{
    enum { USUAL_LINE = 128 };
    if (size < 0)
        return NULL;
    /* Libraries come and go meanwhile, so the length is known only once the text is written. */
    for (size_t count = (size_t)size, capacity = count * USUAL_LINE + 1;;) {
        char **lines = malloc(count * sizeof *lines + capacity);
        if (!lines)
            return NULL;
        struct text text = {.buffer = (char *)(lines + count), .capacity = capacity};
        for (size_t i = 0; i < count; i++) {
            lines[i] = text.length < capacity ? text.buffer + text.length : NULL;
            add_line(&text, (uintptr_t)buffer[i]);
        }
        if (text.length <= capacity)
            return lines;
        capacity = text.length;
        free(lines);
    }
}

void backtrace_symbols_fd(void *const *buffer, int size, int fd)
{
    char line[512];
    struct text text = {.buffer = line, .capacity = sizeof line, .to_file = true, .fd = fd};
    for (int i = 0; i < size; i++) {
        add_line(&text, (uintptr_t)buffer[i]);
        text_flush(&text);
    }
}
