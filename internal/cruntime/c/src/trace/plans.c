/* Asking the recorder whether the arguments at a new site are wanted, and for a plan by which to copy them. */
#include "runtime.h"

enum { STEP_NS = 100000000, MOST_SILENT_STEPS = 30 };

/* Waits for as long as the recorder shows signs of life. After that, no hook of any process waits again. */
UNTRACED static void await_answer(struct site *site)
{
	struct control *control = tracer.control;
	innards_look_for_filters();
	ADD(control->questions, 1);
	innards_wake_recorder(&control->questions);
	for (uint32_t silent = 0, pulse; LOAD(site->plan) == PLAN_ASKED && (pulse = LOAD(control->planner));) {
		innards_await_change(&site->plan, PLAN_ASKED, STEP_NS);
		silent = LOAD(control->planner) == pulse ? silent + 1 : 0;
		if (silent == MOST_SILENT_STEPS)
			STORE(control->planner, 0);
	}
}

UNTRACED bool innards_ask_for_plan(struct site *site, bool leaving)
{
	if (!LOAD(tracer.control->planner))
		return false;
	if (leaving) {
		STORE(site->plan, NO_PLAN);
		return false;
	}
	STORE(site->plan, PLAN_ASKED);
	await_answer(site);
	uint32_t unanswered = PLAN_ASKED;
	REPLACE(site->plan, &unanswered, NO_PLAN);
	if (LOAD(site->plan) == NO_PLAN)
		return false;
	if (!tracer.plans)
		STORE(tracer.plans, innards_map_plans());
	STORE(tracer.has_plans, true);
	return true;
}
