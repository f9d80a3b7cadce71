/* This library is preloaded too. */
#include "../threads/asan.c"
