#include <string>
#include <string_view>

volatile long sink;

struct Shop {
	__attribute__((noinline)) void find(const std::string &key, std::string copy, std::string_view part, const int &n)
	{
		sink = key.size() + copy.size() + part.size() + n + (long)this + (long)part.data();
	}
};

int main(int argc, char **)
{
	std::string big(200, 'y');
	Shop().find("short", "a string that is not stored in place", std::string_view(big).substr(0, 1 + argc), argc);
	Shop().find(big, "", std::string_view(big).substr(0, argc), 4 + argc);
}
