/* What the files of libinnards-threads share. */
#ifndef INNARDS_WIDEN_H
#define INNARDS_WIDEN_H

/* Asks libexecinfo, if it is there, for alternate stacks on which the program's own handlers have room. */
__attribute__((visibility("hidden"))) void innards_widen_stacks(void);

#endif
