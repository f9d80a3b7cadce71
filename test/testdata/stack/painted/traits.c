/* The case of traits.rs. */
#include "lost.h"

unsigned read_sensor(void);
NARROWED(trait_object) { sink = read_sensor(); }
