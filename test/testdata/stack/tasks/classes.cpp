// Threads that share one entry. Each name has the size of the frame that only its own task reaches.
#include "kernel.h"

struct Thread {
	Thread() = default;
	APART explicit Thread(const char *name) { start(name, 1000); }
	APART void start(const char *name, uint32_t words) { xTaskCreate(entry, name, words, this, 1, &handle); }
	static void entry(void *self) { static_cast<Thread *>(self)->run(); }
	virtual void run() = 0;
	void *handle;
};

template <int bytes> struct Deep : Thread {
	APART Deep() {}
	APART explicit Deep(const char *name) : Thread(name) {}
	void run() override { DEEP(bytes); }
};

// This one keeps its name and size until it is started.
struct Described : Thread {
	APART Described(const char *name, uint32_t words) : name(name), words(words) {}
	APART void begin() { start(name, words); }
	void run() override { DEEP(1200); }
	const char *name;
	uint32_t words;
};

Deep<300> global;
Deep<1500> early("1500");
Described described("1200", 1000);

struct Job {
	void (*work)();
	unsigned runs;
};

template <int bytes> APART void work() { DEEP(bytes); }
static void call_argument(void *work) { reinterpret_cast<void (*)()>(work)(); }

static void do_job(void *argument)
{
	Job *job = static_cast<Job *>(argument);
	job->runs++;
	job->work();
}

// This job changes its own work, so it may reach either.
static void do_and_change(void *argument)
{
	for (Job *job = static_cast<Job *>(argument); device; job->work = work<3300>)
		job->work();
}

static const Job constant_job = {work<2400>, 0};
Job variable_job = {work<2700>, 0}, changing_job = {work<100>, 0};

int main()
{
	global.start("300", 1000);
	(new Deep<600>)->start("600", 1000);
	Deep<900> local;
	local.start("900", 1000);
	described.begin();
	xTaskCreate(call_argument, "1800", 1000, reinterpret_cast<void *>(work<1800>), 1, 0);
	xTaskCreate(call_argument, "2100", 1000, reinterpret_cast<void *>(work<2100>), 1, 0);
	xTaskCreate(do_job, "2400", 1000, const_cast<Job *>(&constant_job), 1, 0);
	xTaskCreate(do_job, "2700", 1000, &variable_job, 1, 0);
	xTaskCreate(do_and_change, "3300", 1000, &changing_job, 1, 0);
	while (device) {
	}
}
