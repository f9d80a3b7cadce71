#include "library.h"

struct session {
	int id;
	struct settings *settings;
};

struct settings settings = { 1, "localhost" };
int library_only = 77;
static volatile int sessions_opened;
static volatile int shadowed = 1;

struct session *session_open(int id)
{
	static struct session session;

	sessions_opened += shadowed;
	session = (struct session){ id, &settings };
	return &session;
}
