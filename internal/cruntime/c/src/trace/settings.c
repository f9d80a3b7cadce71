/* The settings in the environment, and the message for one that cannot be used. */
#include "runtime.h"

#include <limits.h>
#include <unistd.h>

#define VARIABLE "INNARDS_TRACE="

/* The variable with the folder's full path, which takes the place of the one that was given. */
static char assignment[sizeof VARIABLE + PATH_MAX] = VARIABLE;

UNTRACED const char *innards_setting(const char *name_and_equals)
{
	char **variable = find_variable(name_and_equals);
	return variable ? after_prefix(*variable, name_and_equals) : NULL;
}

UNTRACED void innards_complain(const char *subject, const char *problem)
{
	char line[400], *end = line + sizeof line;
	char *next = copy_text(line, end, "innards: ");
	next = copy_text(next, end - 100, subject); /* a long one must leave room for the rest */
	next = copy_text(next, end, problem);
	next = copy_text(next, end, "; nothing is recorded\n");
	SYSTEM(write, STDERR_FILENO, line, next - line);
}

/* Reads a number of bytes, with K, M or G after it if any. */
UNTRACED static bool read_size(const char *name_and_equals, uint64_t *size)
{
	const char *text = innards_setting(name_and_equals);
	if (!text)
		return true;
	for (*size = 0; *text >= '0' && *text <= '9' && *size >> 50 == 0; text++)
		*size = *size * 10 + (*text - '0');
	int unit = *text | 0x20; /* in lower case */
	int shift = unit == 'k' ? 10 : unit == 'm' ? 20 : unit == 'g' ? 30 : 0;
	const char *rest = shift > 0 ? text + 1 : text;
	bool too_large = *size >> (60 - shift) != 0;
	if (*rest || too_large) {
		innards_complain(*find_variable(name_and_equals), ": not a size such as 64M");
		return false;
	}
	*size <<= shift;
	return true;
}

UNTRACED bool innards_read_settings(void)
{
	const char *path = innards_setting(VARIABLE);
	/* Whoever starts a set-user-ID program must not choose where it writes. */
	if (!path || !*path || auxiliary_value(AT_SECURE))
		return false;
	char *folder = assignment + sizeof VARIABLE - 1;
	char *next = folder, *end = assignment + sizeof assignment;
	long length = *path == '/' ? 0 : SYSTEM(getcwd, folder, PATH_MAX);
	if (length > 0)
		next = copy_text(folder + length - 1, end, "/");
	copy_text(next, end, path);
	tracer.folder = folder;
	/* Programs that this one runs from another directory must find the same folder. */
	*find_variable(VARIABLE) = assignment;
	return read_size("INNARDS_TRACE_RING=", &tracer.ring) && read_size("INNARDS_TRACE_MAX_SIZE=", &tracer.max_size);
}
