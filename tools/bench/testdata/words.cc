// Counts and sorts words with the standard library, and writes down its own CPU time. The argument is the number of rounds.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

static std::vector<std::string> make_words(int round)
{
	std::vector<std::string> words;
	for (int i = 0; i < 500; i++)
		words.push_back("w" + std::to_string((i * 7919 + round) % 311));
	return words;
}

static size_t rank(std::vector<std::string> words)
{
	std::unordered_map<std::string, int> counts;
	for (auto &word : words)
		counts[word]++;
	std::sort(words.begin(), words.end(), [](const std::string &a, const std::string &b) { return a < b; });
	std::map<std::string, int> ordered(counts.begin(), counts.end());
	return ordered.size() + words[0].size();
}

int main(int argc, char **argv)
{
	size_t sum = 0;
	for (int round = 0; round < atoi(argv[1]); round++)
		sum += rank(make_words(round));
	return fprintf(fopen("own-time", "w"), "%f", (double)clock() / CLOCKS_PER_SEC) < 0 || sum == 0;
}
