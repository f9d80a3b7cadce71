#include "text.h"

#include "system.h"

void text_flush(struct text *text)
{
    for (size_t done = 0; done < text->length && !text->failed;) {
        long written = SYSTEM_CALL(SYS_write, text->fd, text->buffer + done, text->length - done);
        if (written > 0)
            done += (size_t)written;
        else
            text->failed = written != -EINTR;
    }
    text->length = 0;
}

void text_char(struct text *text, char c)
{
    if (text->to_file && text->length == text->capacity)
        text_flush(text);
    if (text->length < text->capacity)
        text->buffer[text->length] = c;
    text->length++;
}

void text_string(struct text *text, const char *string)
{
    while (*string)
        text_char(text, *string++);
}

void text_number(struct text *text, uint64_t value, unsigned base)
{
    uint64_t unit = 1;
    while (value / unit >= base)
        unit *= base;
    for (; unit > 0; unit /= base)
        text_char(text, "0123456789abcdef"[value / unit % base]);
}

void text_string_at(struct text *text, const struct module *module, uintptr_t address)
{
    char chunk[128];
    for (;;) {
        size_t size = sizeof chunk - address % sizeof chunk; /* never past the end of a page */
        if (!module_read(module, chunk, address, size))
            return;
        for (size_t i = 0; i < size; i++) {
            if (chunk[i] == '\0')
                return;
            text_char(text, chunk[i]);
        }
        address += size;
    }
}
