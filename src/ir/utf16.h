/* Windows PowerShell and Notepad save text as UTF-16, which they start with a byte-order mark. */
#ifndef XEJIT_IR_UTF16_H
#define XEJIT_IR_UTF16_H

#include <iconv.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool has_utf16_mark(const char *bytes, size_t size)
{
    return size >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0);
}

/* `text` has room for twice `*size` bytes, and `*size` becomes its length. A failure sets errno. */
static inline bool utf16_to_utf8(char *bytes, size_t *size, char *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    char *end = text;
    size_t room = 2 * *size;
    bool is_converted = iconv(converter, &bytes, size, &end, &room) != (size_t)-1;
    iconv_close(converter);
    *size = (size_t)(end - text);
    return is_converted;
}

#endif
