/* Only library.c knows what a session holds, and only other.c a ledger. */
struct session;
struct ledger;

struct settings {
	int retries;
	const char *host;
};

extern struct settings settings; /* the program gets a copy */

struct session *session_open(int id);
struct ledger *ledger_open(void);
int other_count(void);
