/* The files of a raw trace folder. internal/trace/raw reads them, and docs/trace-recording.md
 * describes them. Folders are stored, so any change here needs a new version, but for a
 * field in unused room whose 0 means that nothing is known.
 *
 * All the processes of a recording map the same files. Each file but the control is an array
 * of records, which are numbered from 1, so that 0 stands for none. */
#ifndef INNARDS_TRACE_FORMAT_H
#define INNARDS_TRACE_FORMAT_H

#include <stdint.h>

#define FORMAT_MAGIC 0x0277617264726e69 /* "inrdraw", then the version */
#define FIRST_MAGIC 0x0177617264726e69  /* a recorder's folder has this, so that programs linked with version 1 can join it */

enum store { PROCESSES, STREAMS, MODULES, SITES, CHUNKS, CHUNK_CLASSES = 3, STORES = CHUNKS + CHUNK_CLASSES };

/* Why a recording stopped, besides the values of errno. */
enum { STOPPED_AT_LIMIT = 1000, STOPPED_BY_RECORDER, STOPPED_BY_CLONE, STOPPED_SHORT_OF_ROOM, STOPPED_BY_CONFINEMENT };

struct control {
	uint64_t magic;
	uint64_t start_ns;  /* CLOCK_MONOTONIC, like every time in nanoseconds */
	uint64_t heartbeat; /* advances while a recorder drains chunks */
	uint64_t lost;      /* events of threads that got no stream */
	uint64_t stopped;
	uint64_t free[CHUNK_CLASSES]; /* stacks of cleared chunks: a count of changes << 32 | the top one */
	uint64_t count[STORES];       /* records that were taken */
	uint64_t reserved[STORES];    /* bytes that have room on the disk */
	char missed[1024];            /* the path of a library whose hooks cannot be ours */
	uint64_t verdicts;            /* advances when a recorder has changed those of some sites */
	uint32_t asked, answered;     /* events that wait to be printed, and those that have been */
	uint32_t pulse;               /* advances while a recorder that prints events is alive; 0 with any other */
	uint32_t planner;             /* likewise for a recorder that wants arguments */
	uint32_t questions;           /* advances when a hook asks it for a plan */
	uint32_t harmless_filters;    /* how many seccomp filters the recorder is under, if it has tried them */
	uint32_t cannot_wake;         /* some hook may not use a futex, so the recorder must poll */
	uint32_t limited;             /* some process has stopped alone, at its own limit on the size of files */
};

/* One program image: fork and exec each begin another. */
struct process {
	uint32_t pid, parent;
	uint64_t pid_namespace; /* its inode, or 0 */
	uint64_t start_ns;
	uint32_t image;    /* a random number, which an exec changes */
	char command[484]; /* each word ends with a zero */
};

/* The events of one thread, as a list of chunks. */
struct stream {
	uint32_t process; /* written last */
	uint32_t tid;
	uint32_t forked_from; /* the stream with the MARK_FORK that names this one */
	uint32_t midway;      /* it begins inside calls that were not recorded */
	uint32_t first;       /* the oldest chunk that is still held */
	uint32_t drained;     /* chunks that a recorder took off the list */
	uint64_t end_ns;      /* when the thread began to exit, if it did so before its process */
	uint64_t overwritten; /* events that the ring gave up */
	uint64_t lost;        /* events since the recording stopped */
	uint64_t packed;      /* events that a recorder took off the list */
	uint32_t has_lock;    /* its process holds a lock on the first byte of its record, until an exec or its end */
	uint32_t ends_process; /* it called exit, at end_ns */
};

struct module {
	uint64_t bias;
	uint64_t size, modified_s; /* of the file: these identify one that has no build ID */
	uint32_t modified_ns, build_id_size;
	union {
		uint8_t build_id[64];
		uint64_t contents; /* without a build ID: a hash of the file, or 0 */
	};
	char path[4000];
};

enum { AT_FUNCTION, AT_CALLER, AT_HOOK, SITE_ADDRESSES };

/* What is at a return address that lies in no module. */
enum { STRAY_SIGNAL_RETURN, STRAY_UNMAPPED, STRAY_GENERATED };

/* The two arguments of a hook, and its own return address. */
struct site {
	uint64_t address[SITE_ADDRESSES];
	uint32_t module[SITE_ADDRESSES];
	uint32_t stray_caller;
	uint32_t plan; /* with a planner: PLAN_ASKED, or NO_PLAN plus the number of its plan, if any */
	uint32_t unused[4];
	uint32_t verdict; /* a recorder's: an operand << 3 | an action */
};

/* What the hooks do at a site. DEFER and WITNESS are for entries alone: see deferred.c and sift.h. Their operand is
 * the size of the frame. That of the last two is the offset in the function of a jump to the exit hook. Either may be 0. */
enum { RECORD, DEFER, WITNESS, IGNORE, REMOVE /* ignore it, and take the call of the hook out of the code */ };

#define VERDICT_ACTION(verdict) ((verdict) & 7)
#define VERDICT_OPERAND(verdict) ((verdict) >> 3)

enum { PLAN_ASKED = 1, NO_PLAN };

/* A plan tells an entry hook which memory to copy. Its addresses count from a list of bases, which starts with the hook's
 * return address, the stack pointer and the saved registers. The recorder writes the plans into a file of that name. */
enum { STEP_END, STEP_BYTES, STEP_STRING, STEP_WORD /* adds the word at an offset in the last copy to the bases */ };
enum { PLAN_STEPS = 128, MOST_BASES = 64, MOST_PLANS = 1 << 15 };

struct plan {
	struct plan_step {
		uint64_t offset;
		uint16_t size;
		uint8_t kind, base;
		uint32_t is_parameter; /* it copies the parameter itself, whose memory stays while the call does */
	} steps[PLAN_STEPS];
};

/* An event has a code of 27 bits: its site << 1 | whether it is an exit, or a mark. */
struct event {
	uint64_t when;  /* ticks << 8 | the code's high 8 bits */
	uint64_t where; /* the stack pointer << 16 | the code's low 19 bits; 0 until the slot is filled */
};

enum { CODE_LOW_BITS = 19, MOST_SITES = (1 << 26) - 1 };

/* A mark has a number << 3 for a stack pointer. That of a fork is the child's stream. */
enum { MARK_GAP, MARK_FORK };

/* With this bit in its number, MARK_FORK is no fork. The rest of the number is how many ticks the
 * tracer had been at work, or waiting, by the time of the mark. */
#define TRACER_WORK ((uint64_t)1 << 44)

/* That of a gap is one of these. GAP_BEGINS is followed by a mark that sums up the skipped events. Its
 * stack pointer is the highest of any entry, and at least LEAST_SUMMARY << 3. In place of ticks it has
 * the number of exits that had no entry << 2 | whether some entry had no exit << 1 | 1. */
enum { GAP_UNKNOWN = 1, GAP_BEGINS, LEAST_SUMMARY = 8 };

/* The numbers from 4 to 7 are for marks that are no gaps. OPEN_CALLS is in the first slot of a ring that has turned or was forked.
 * In place of ticks it has a count << 1 | whether deeper calls are missing. The chunk holds only that many more
 * events: the entries of the calls that were open where the next chunk begins, and any gaps between them. */
enum { OPEN_CALLS = 4 };

/* One with this number has seven bytes of the next entry's arguments in place of ticks: see arguments.c. */
enum { ARGUMENT_DATA = 7 };

/* A chunk is known by its number << 2 | its class, and has 4, 32 or 256 KiB. */
struct chunk {
	uint32_t next; /* in its stream, once all its slots are taken; or among the free */
	uint32_t stack_top; /* an address just above the thread's own stack, in units of 64 KiB; or 0 */
	uint64_t ticks, ns; /* one moment on both clocks */
	uint64_t ns_per_tick; /* the bits of a double */
	struct event events[];
};

#define CHUNK_CLASS(id) ((id) & 3)
#define CHUNK_BYTES(size_class) ((uint64_t)4096 << 3 * (size_class))
#define CHUNK_SLOTS(size_class) ((CHUNK_BYTES(size_class) - sizeof(struct chunk)) / sizeof(struct event))

#endif
