package test

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// anchors returns the names that GitHub gives to the page's headings.
func (p manualPage) anchors() []string {
	punctuation := regexp.MustCompile(`[^\w -]`)
	var names []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(p.prose, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	pages := readManual(t)
	anchors := map[string][]string{}
	for _, page := range pages {
		anchors[page.path] = page.anchors()
	}
	code, link := regexp.MustCompile("`[^`]+`"), regexp.MustCompile(`\]\(([^)]*)\)`)
	for _, page := range pages {
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(page.prose, ""), -1) {
			file, anchor, _ := strings.Cut(found[1], "#")
			if strings.Contains(file, "://") {
				continue
			}
			target := page.path
			if file != "" {
				target = path.Join(path.Dir(page.path), file)
			}
			if _, err := os.Stat("../" + target); err != nil {
				t.Errorf("%s links to %s, which is not there", page.path, target)
			} else if anchor != "" && !slices.Contains(anchors[target], anchor) {
				t.Errorf("%s links to %s, which has no heading #%s", page.path, target, anchor)
			}
		}
	}
}

func TestManualIsListedInTheReadme(t *testing.T) {
	_, table, _ := strings.Cut(readManualPage(t, "README.md").prose, "\n## Documentation\n")
	for _, page := range readManual(t) {
		if path.Dir(page.path) == "docs" && !strings.Contains(table, "]("+page.path+")") {
			t.Errorf("the README's table lacks %s", page.path)
		}
	}
}
