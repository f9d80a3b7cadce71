// Dies of the exception that its argument names.
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <thread>

struct Tag { virtual ~Tag() {} long id = 7; };
struct Own : Tag, virtual std::exception {
	const char *hint = "not this";
	const char *text = "its own words";
	const char *what() const noexcept override { return text; }
};
struct Login : std::exception {
	const char *password = "not for show";
	int code;
	Login(int code) : code(code) {}
	const char *what() const noexcept override { return code == 2 ? "wrong password" : "locked"; }
};
// It picks its text as a string of libc++ does, whatever the optimization.
struct Flagged : std::exception {
	unsigned char flags;
	Flagged(int flags) : flags(flags) {}
	const char *what() const noexcept override
	{
#ifdef __x86_64__
		asm goto("testb $4, %0; jne %l1" :: "m"(flags) : "cc" : set);
#else
		asm goto("tbnz %w0, 2, %l1" :: "r"(flags) :: set);
#endif
		return "clear";
	set:
		return "set";
	}
};
struct Lazy : std::exception {
	const char *password = "not for show";
	mutable char text[16] = "stale";
	const char *what() const noexcept override { text[0] = 'S'; return text; }
};
struct Plain { const char *secret = "not for show"; };

__attribute__((noinline)) void fail(int n) { if (n) throw std::runtime_error("no route to " + std::to_string(n)); }

__attribute__((noinline)) void promise(int n) noexcept { fail(n); }
__attribute__((noinline)) void forget() { std::thread running([] { for (;;) std::this_thread::sleep_for(std::chrono::seconds(1)); }); }

int main(int argc, char **argv)
{
	std::string how = argv[1];
	std::exception_ptr kept;
	try { fail(1); } catch (...) {}
	if (how == "standard") fail(40 + argc);
	if (how == "own") throw Own();
	if (how == "plain") throw Plain();
	if (how == "int") throw -5;
	if (how == "alloc") throw std::bad_alloc();
	if (how == "again") try { fail(2); } catch (...) { throw; }
	if (how == "handler-logs") std::set_terminate([] { try { throw; } catch (...) {} abort(); });
	if (how == "nested" || how == "handler-logs") try { fail(3); } catch (...) { throw std::logic_error("the second"); }
	if (how == "thread") std::thread(fail, 4).join();
	if (how == "pointer") {
		try { fail(5); } catch (...) { kept = std::current_exception(); }
		std::rethrow_exception(kept);
	}
	if (how == "handler") {
		std::set_terminate([] { abort(); });
		fail(6);
	}
	if (how == "branch") throw Login(argc);
	if (how == "bit-set") throw Flagged(4);
	if (how == "bit-clear") throw Flagged(11);
	if (how == "lazy") throw Lazy();
	if (how.find("handler-catches") == 0) std::set_terminate([] { try { fail(-1); } catch (...) { abort(); } });
	if (how == "handler-catches") fail(8);
	if (how == "handler-rethrows") {
		std::set_terminate([] { try { throw; } catch (...) { abort(); } });
		fail(9);
	}
	if (how == "caught") try { fail(7); } catch (...) { abort(); }
	if (how == "noexcept") try { fail(7); } catch (...) { promise(10); }
	if (how == "gives-up") try { fail(11); } catch (...) { std::terminate(); }
	if (how == "unjoined-in-catch") try { fail(12); } catch (...) { forget(); }
	if (how == "unjoined") forget();
	if (how == "nothing-again") throw;
	if (how == "parse") return std::stoi(how) + 1;
	if (how == "parse-other") return std::stoi(how + "!") * 3;
	std::terminate();
}
