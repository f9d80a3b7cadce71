// Keeps the standard library's regular expressions, containers and algorithms busy.
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <random>
#include <regex>
#include <string>
#include <vector>

static double spread(std::vector<double> samples, std::function<double(double)> weigh)
{
	std::sort(samples.begin(), samples.end());
	double sum = 0;
	for (double sample : samples)
		sum += weigh(sample);
	return sum / samples.size();
}

int main()
{
	std::mt19937 random;
	for (volatile double result = 0;;) {
		std::map<std::string, std::vector<double>> byName;
		std::regex setting("([a-z]+[0-9]?)=(\\d+|0x[[:xdigit:]]+)(;|$)");
		std::string text;
		for (int i = 0; i < 20; i++)
			text += "key" + std::to_string(random() % 7) + "=" + std::to_string(random()) + ";";
		for (std::sregex_iterator match(text.begin(), text.end(), setting), end; match != end; ++match)
			for (int i = 0; i < 30; i++)
				byName[match->str(1)].push_back(std::normal_distribution<>(match->length(2), 2)(random));
		for (auto &[name, samples] : byName)
			result = spread(samples, [scale = name.size()](double x) { return std::sqrt(std::abs(x)) * scale; });
	}
}
