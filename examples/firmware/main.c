/* A data logger's command line, fed from a script. */
#include "board.h"
#include "sensor.h"

#include <stdlib.h>
#include <string.h>

static void report(const char *name, long long value)
{
	print(name);
	print_number(value);
}

static void cmd_sample(int count)
{
	while (count-- > 0)
		sensor_sample();
}

static void cmd_status(int unused)
{
	(void)unused;
	report("median ", sensor_median);
	report(", mean ", sensor_mean);
	report(", alarms ", sensor_alarms);
	print("\n");
}

/* Logs first and prints later, as the UART is slow. */
static void cmd_log(int count)
{
	short log[64];
	if (count > 64)
		count = 64;
	for (int i = 0; i < count; i++) {
		sensor_sample();
		log[i] = sensor_median;
	}
	for (int i = 0; i < count; i++)
		report(i ? " " : "", log[i]);
	print("\n");
}

static void cmd_stack(int unused)
{
	(void)unused;
	report("stack: used ", stack_used());
	report(" of ", stack_size());
	print(" bytes\n");
}

static const struct command {
	const char *name;
	void (*run)(int argument);
} commands[] = {
	{"sample", cmd_sample},
	{"skip", sensor_skip},
	{"status", cmd_status},
	{"log", cmd_log},
	{"stack", cmd_stack},
};

/* Runs "NAME" or "NAME NUMBER". */
static void execute(const char *line)
{
	size_t length = strcspn(line, " ");
	for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
		if (strncmp(line, commands[i].name, length) == 0 && commands[i].name[length] == '\0') {
			commands[i].run(atoi(line + length));
			return;
		}
	}
	print("no such command\n");
}

int main(void)
{
	/* sin needs far more stack for a large argument, which a short test would never see. */
	static const char *const script[] = {"sample 20", "status", "log 8", "stack", "skip 5000000", "log 8", "stack"};
	uart_start();
	sensor_start();
	for (size_t i = 0; i < sizeof script / sizeof *script; i++) {
		print("> ");
		print(script[i]);
		print("\n");
		execute(script[i]);
	}
	return 0;
}
