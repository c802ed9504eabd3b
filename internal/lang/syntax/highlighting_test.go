package syntax

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func readText(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// keywords finds the words that the parser tests tokens for. They are contextual, so the lexer has no table of them.
func keywords(t *testing.T) []string {
	tested := regexp.MustCompile(`(?:\.(?:is|accept|expect)\(|\.Value == )"([a-z]+)"|parser:".*`)
	inTag := regexp.MustCompile(`'([a-z]+)'`)
	found := map[string]bool{Export: true, Collect: true}
	sources, _ := filepath.Glob("*.go")
	for _, source := range slices.DeleteFunc(sources, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		for _, match := range tested.FindAllStringSubmatch(readText(t, source), -1) {
			found[match[1]] = true
			for _, word := range inTag.FindAllStringSubmatch(match[0], -1) {
				found[word[1]] = true
			}
		}
	}
	// It knows these only to say that the language lacks them.
	for _, word := range []string{"", "not", "return"} {
		delete(found, word)
	}
	return slices.Sorted(maps.Keys(found))
}

func TestEditorsHighlightTheParsersKeywords(t *testing.T) {
	const editors = "../../../editors/"
	var grammar struct {
		Repository struct {
			Keyword    struct{ Match string }
			Expression struct {
				Patterns []struct{ Name, Match string }
			}
		}
	}
	if err := json.Unmarshal([]byte(readText(t, editors+"vscode/tend.tmLanguage.json")), &grammar); err != nil {
		t.Fatal(err)
	}
	textMate := grammar.Repository.Keyword.Match
	for _, pattern := range grammar.Repository.Expression.Patterns {
		if pattern.Name == "constant.language.tend" {
			textMate += pattern.Match
		}
	}
	vim := regexp.MustCompile(`match tend(?:Keyword|Constant) (.*)`).FindAllStringSubmatch(readText(t, editors+"vim/syntax/tend.vim"), -1)
	for editor, patterns := range map[string]string{"TextMate": textMate, "Vim": vim[0][1] + vim[1][1]} {
		got := regexp.MustCompile(`[a-z]{2,}`).FindAllString(patterns, -1)
		if slices.Sort(got); !slices.Equal(got, keywords(t)) {
			t.Errorf("%s has %v, and the parser %v", editor, got, keywords(t))
		}
	}
}
