/* A sensor that is sampled by one timer and averaged by another, with an alarm on a pin. */
#ifndef SENSOR_H
#define SENSOR_H

void sensor_start(void);
/* Takes a sample, as if the timer had run out. */
void sensor_sample(void);
/* Moves the clock on, as if that many samples had been taken. */
void sensor_skip(int count);

extern volatile int sensor_median, sensor_mean, sensor_alarms;

#endif
