/* A weather station: a task for each of two sensors, and one that logs what they read. */
#include "board.h"
#include "scheduler.h"

#include <math.h>

enum { WIND, RAIN, SENSORS, LOG_LENGTH = 48 };

static volatile int readings[SENSORS];
static unsigned now;

/* The emulated board has no sensors, so these make their values up. */
static int read_wind(void)
{
	return 40 + 30 * sin(now * 0.4);
}

static int read_rain(void)
{
	return now % 7;
}

static const struct sensor {
	int (*read)(void);
	int channel;
} wind = {read_wind, WIND}, rain = {read_rain, RAIN};

static void sensor_task(void *argument)
{
	const struct sensor *sensor = argument;
	for (;;) {
		readings[sensor->channel] = sensor->read();
		vTaskDelay(1);
	}
}

static void logger_task(void *unused)
{
	(void)unused;
	short log[LOG_LENGTH][SENSORS];
	for (now = 0; now < LOG_LENGTH; now++) {
		vTaskDelay(1);
		for (int channel = 0; channel < SENSORS; channel++)
			log[now][channel] = readings[channel];
	}
	for (int i = 0; i < LOG_LENGTH; i += 16) {
		print("wind ");
		print_number(log[i][WIND]);
		print(", rain ");
		print_number(log[i][RAIN]);
		print("\n");
	}
	print_stacks();
	power_off();
}

static const struct {
	const char *name;
	void (*entry)(void *);
	const void *argument;
	uint32_t bytes;
} tasks[] = {
	{"wind", sensor_task, &wind, 1024},
	{"rain", sensor_task, &rain, 1024},
	{"logger", logger_task, 0, 512},
};

int main(void)
{
	for (unsigned i = 0; i < sizeof tasks / sizeof *tasks; i++)
		xTaskCreate(tasks[i].entry, tasks[i].name, tasks[i].bytes / sizeof(uint32_t), (void *)tasks[i].argument, 1, 0);
	vTaskStartScheduler();
	return 1;
}
