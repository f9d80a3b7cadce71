/* What the patterns of random programs share. It is both C and C++. */
#ifdef __cplusplus
#define _Alignas alignas
extern "C" {
#endif

/* clang does not know where the cross compilers' headers are. 512 bytes hold a jmp_buf on every target. */
int setjmp(void *) __attribute__((returns_twice));
void longjmp(void *, int) __attribute__((noreturn));
struct __attribute__((aligned(16))) jump_buffer { char bytes[512]; };

void random_case(void);

#ifdef __cplusplus
}
#endif

typedef int (*fn)(int);
typedef __UINTPTR_TYPE__ word;
struct ops { int tag; fn open, close; };
struct device { int id; const struct ops *ops; };
struct large { int before[9]; fn slot[3]; int after[9]; };

#if defined __cplusplus && !defined __cpp_exceptions
/* Deleting destructors call these, and no C++ library is linked. */
void operator delete(void *) noexcept {}
void operator delete(void *, __SIZE_TYPE__) noexcept {}
#endif

#if defined __cpp_exceptions && defined __linux__
/* A static program registers its frame descriptions, and its first throw then sorts them all,
   in millions of instructions. With these in the way the unwinder uses the linker's index. */
extern "C" __attribute__((used)) void __wrap___register_frame_info(void) {}
extern "C" __attribute__((used)) void __wrap___deregister_frame_info(void) {}
#ifdef __i386__
extern "C" __attribute__((used)) void __wrap___register_frame_info_bases(void) {}
extern "C" __attribute__((used)) void __wrap___deregister_frame_info_bases(void) {}
#endif
#elif defined __cpp_exceptions
/* The start-up files would define this. */
__attribute__((used)) void *__dso_handle;

/* newlib's own takes it that there is memory after the variables. */
extern "C" __attribute__((used)) void *_sbrk(int bytes)
{
	alignas(16) static char heap[32768];
	static int used;
	used += bytes;
	return heap + used - bytes;
}
#endif
