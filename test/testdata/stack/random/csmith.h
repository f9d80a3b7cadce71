/* Takes the place of Csmith's header, which needs a C library. Its safe_math.h is used as it is. */
#include <float.h>
#include <limits.h>
#include <stdint.h>

#define STATIC static inline
#define UNDEFINED(value) (value)
#define LOG_INDEX
#define LOG_EXEC
#define FUNC_NAME(name) (safe_##name)
float fabsf(float);
double fabs(double);
#include "safe_math.h"

/* Otherwise an optimizer finds that nothing reads the variables, and leaves little of the program. */
#define static
