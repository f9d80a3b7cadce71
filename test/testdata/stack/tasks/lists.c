/* Tasks from a list that the linker gathers, which has ROWS rows. */
#include "kernel.h"

TASK(sure) TASK(deep) TASK(counted) TASK(direct) TASK(fixed) TASK(shared) TASK(kept)

struct row { uint32_t words, copies, spare; };
extern const struct row __start_rows[], __stop_rows[];
__attribute__((used, section("rows"))) static const struct row table[ROWS] = {
#if ROWS
	{100, 1, 0},
#endif
};

#define EACH(r) for (const struct row *r = __start_rows; r < __stop_rows; r++)

APART void inner(uint32_t words) { xTaskCreate(deep, "deep", words, 0, 1, 0); }
APART void outer(const struct row *r) { inner(r->words); device = 0; }
APART void by_index(uint32_t words) { xTaskCreate(counted, "counted", words, 0, 1, 0); }
APART void without_arguments(void) { xTaskCreate(fixed, "fixed", 70, 0, 1, 0); }
APART void also_elsewhere(uint32_t words) { xTaskCreate(shared, "shared", words, 0, 1, 0); }
void inlined(uint32_t words) { xTaskCreate(direct, "direct", words, 0, 1, 0); }
/* Nothing explains why this one is linked, so it may be called from outside. */
__attribute__((used)) void unexplained(void) { xTaskCreate(kept, "kept", 80, 0, 1, 0); }

APART void nested(void)
{
	EACH(r)
		for (uint32_t i = 0; i < r->copies; i++)
			outer(r);
}

APART void indexed(void)
{
	for (int i = 0; i < __stop_rows - __start_rows; i++)
		by_index(__start_rows[i].words);
}

APART void until_equal(void)
{
	for (const struct row *r = __start_rows; r != __stop_rows; r++) {
		without_arguments();
		also_elsewhere(r->words);
	}
}

APART void plain(void) { EACH(r) inlined(r->words); }

int main(void)
{
	xTaskCreate(sure, "sure", 64, 0, 1, 0);
	also_elsewhere(90);
	nested();
	indexed();
	until_equal();
	plain();
	return 0;
}
