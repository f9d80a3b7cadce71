/* AddressSanitizer refuses to start behind a preloaded library, unless an option says otherwise. It asks this function
 * for options before it reads ASAN_OPTIONS, which a script may have replaced. The definition that this hides is the
 * sanitizer's empty one. A program's own comes first, and stays in force. */
__attribute__((visibility("default"), weak)) const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
