/* FreeRTOS's way to create a task, for programs that only create them. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
typedef void entry_t(void *);
long xTaskCreate(entry_t *entry, const char *name, uint32_t words, void *argument, unsigned priority, void **handle);
void note(const char *function);
extern volatile unsigned device;
#ifdef __cplusplus
}
#endif

#define APART __attribute__((noinline))
#define WORD sizeof(void *)
#define TASK(name) static void name(void *argument) { (void)argument; note(#name); }
/* A function with a frame of at least that many bytes. */
#define DEEP(bytes) do { volatile char room[bytes]; room[device % bytes] = 0; } while (0)
