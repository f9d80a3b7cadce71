/* The interrupt handlers. The emulated board has no sensor, so the signal is a sine wave
   and the interrupts are raised from software, which makes every run the same. */
#include "sensor.h"

#include "board.h"

#include <math.h>

enum { WINDOW = 15, ALARM_LEVEL = 900 };

volatile int sensor_median, sensor_mean, sensor_alarms;
static int window[WINDOW];
static unsigned samples;

/* innards.toml repeats these priorities. */
void sensor_start(void)
{
	irq_enable(GPIO0_IRQ, 1);
	irq_enable(TIMER0_IRQ, 2);
	irq_enable(TIMER1_IRQ, 2);
}

void sensor_sample(void)
{
	irq_raise(TIMER0_IRQ);
}

void sensor_skip(int count)
{
	samples += count;
}

void TIMER0_IRQHandler(void)
{
	int level = 1000 * sin(samples * 0.4);
	window[samples++ % WINDOW] = level;
	if (level > ALARM_LEVEL)
		irq_raise(GPIO0_IRQ);
	irq_raise(TIMER1_IRQ);
}

void TIMER1_IRQHandler(void)
{
	int sorted[WINDOW], sum = 0;
	for (int count = 0; count < WINDOW; count++) {
		int at = count;
		for (; at > 0 && sorted[at - 1] > window[count]; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = window[count];
		sum += window[count];
	}
	sensor_median = sorted[WINDOW / 2];
	sensor_mean = sum / WINDOW;
}

void GPIO0_IRQHandler(void)
{
	sensor_alarms++;
}
