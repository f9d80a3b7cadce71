/* A scheduler in which tasks take turns. It has FreeRTOS's names and arguments, so innards takes it for that. */
#ifndef SCHEDULER_H
#define SCHEDULER_H

#include <stdint.h>

typedef struct tskTaskControlBlock *TaskHandle_t;

/* Returns 0 if there is no room. The priority is ignored, and the handle may be null. */
int xTaskCreate(void (*entry)(void *), const char *name, uint32_t words, void *argument, unsigned priority, TaskHandle_t *handle);
void vTaskStartScheduler(void);
/* Lets every other task have that many turns. */
void vTaskDelay(unsigned turns);

/* Prints the most that each task has had on its stack. */
void print_stacks(void);

#endif
