package stdlib

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"tend/internal/lang/builtin"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func regexModule() builtin.Module {
	patterns := &memo[pattern]{compute: compilePattern}
	with := func(body patternCall) call {
		return linear(func(c builtin.Context, args []value.Value) (value.Value, error) {
			re, err := patterns.get(args[1].Str())
			if err != nil {
				return value.Value{}, err
			}
			if err := c.Spend(re.states * args[0].Size() / bytesPerStep); err != nil {
				return value.Value{}, err
			}
			return body(c, re, args[0].Str(), args[2:])
		})
	}
	subject := strParams("s", "pattern")
	subject[1].Check = patterns.check
	return builtin.Module{
		Name: "regex",
		Doc:  "Regular expressions in RE2 syntax. The text comes first, as in `str`. Write patterns in single quotes, which keep backslashes. A pattern matches anywhere unless anchored with `^` and `$`.",
		Funcs: []*builtin.Func{
			{
				Name: "match", Doc: "Tells whether the pattern matches.", Example: `regex.match("web01", '^web\d+$')`, Gives: `true`,
				Params: subject, Result: types.Bool,
				Call: with(func(_ builtin.Context, re pattern, s string, _ []value.Value) (value.Value, error) {
					return value.Bool(re.MatchString(s)), nil
				}),
			},
			{
				Name: "find", Doc: "Gives the first match. It is absent if there is none.", Example: `regex.find("web01", '\d+')`, Gives: `"01"`,
				Params: subject, Result: types.Str,
				Call: with(firstMatch(func(_ pattern, groups []string) value.Value { return value.Str(groups[0]) })),
			},
			{
				Name: "capture", Doc: "Lists the groups of the first match; one that took no part is empty. It is absent if there is no match.",
				Example: `regex.capture("web01.ams", '([a-z]+)(\d+)')`, Gives: `["web", "01"]`,
				Params: subject, Result: strs,
				Call: with(firstMatch(func(_ pattern, groups []string) value.Value { return value.Strs(groups[1:]) })),
			},
			{
				Name: "capture_named", Doc: "Maps the names of the first match's groups to their text. It is absent if there is no match.",
				Example: `regex.capture_named("web01", '(?P<role>[a-z]+)(?P<n>\d+)')`, Gives: `{"role": "web", "n": "01"}`,
				Params: subject, Result: types.Map(types.Str, types.Str), Call: with(firstMatch(namedGroups)),
			},
			{
				Name: "find_all", Doc: "Lists every match.", Example: `regex.find_all("80, 443", '\d+')`, Gives: `["80", "443"]`,
				Params: subject, Result: strs,
				Call: with(everyMatch(func(groups []string) value.Value { return value.Str(groups[0]) })),
			},
			{
				Name: "capture_all", Doc: "Lists the groups of every match.",
				Example: `regex.capture_all("a=1 b=2", '(\w)=(\d)')`, Gives: `[["a", "1"], ["b", "2"]]`,
				Params: subject, Result: types.List(strs),
				Call: with(everyMatch(func(groups []string) value.Value { return value.Strs(groups[1:]) })),
			},
			{
				Name: "replace", Doc: "Replaces every match. In `replacement`, `$1` or `${name}` stands for a group, and `$$` for a dollar sign.",
				Example: `regex.replace("web01", '(\D+)(\d+)', '$2-$1')`, Gives: `"01-web"`,
				Params: params(subject[0], subject[1], param("replacement", types.Str)), Result: types.Str, Call: with(replaceMatches),
			},
			{
				Name: "split", Doc: "Cuts `s` at every match.", Example: `regex.split("a, b;c", '[,;] *')`, Gives: `["a", "b", "c"]`,
				Params: subject, Result: strs, Call: with(splitAtMatches),
			},
			{
				Name: "escape", Doc: "Makes a pattern that matches exactly `s`.", Example: `regex.escape("a.b")`, Gives: `'a\.b'`,
				Params: strParams("s"), Result: types.Str, Call: mapText(regexp.QuoteMeta),
			},
		},
	}
}

type patternCall = func(c builtin.Context, re pattern, s string, rest []value.Value) (value.Value, error)

func firstMatch(shape func(re pattern, groups []string) value.Value) patternCall {
	return func(_ builtin.Context, re pattern, s string, _ []value.Value) (value.Value, error) {
		groups := re.FindStringSubmatch(s)
		if groups == nil {
			return absent("the pattern does not match")
		}
		return shape(re, groups), nil
	}
}

func namedGroups(re pattern, groups []string) value.Value {
	var entries []value.Entry
	for i, name := range re.SubexpNames() {
		if name != "" {
			entries = append(entries, value.Field(name, value.Str(groups[i])))
		}
	}
	return value.Map(entries...)
}

func everyMatch(shape func(groups []string) value.Value) patternCall {
	return func(c builtin.Context, re pattern, s string, _ []value.Value) (value.Value, error) {
		found, err := re.matches(c, s)
		items := make([]value.Value, len(found))
		for i, match := range found {
			groups := make([]string, len(match)/2)
			for g := range groups {
				if match[2*g] >= 0 {
					groups[g] = s[match[2*g]:match[2*g+1]]
				}
			}
			items[i] = shape(groups)
		}
		return value.List(items...), err
	}
}

func splitAtMatches(c builtin.Context, re pattern, s string, _ []value.Value) (value.Value, error) {
	found, err := re.matches(c, s)
	if err != nil || s == "" {
		return value.List(), err
	}
	var parts []string
	done := 0
	for _, match := range found {
		// An empty match at either end cuts nothing off.
		if match[1] > 0 && match[0] < len(s) {
			parts, done = append(parts, s[done:match[0]]), match[1]
		}
	}
	return value.Strs(append(parts, s[done:])), nil
}

func replaceMatches(c builtin.Context, re pattern, s string, rest []value.Value) (value.Value, error) {
	replacement := rest[0].Str()
	if err := re.checkGroups(replacement); err != nil {
		return value.Value{}, err
	}
	found, err := re.matches(c, s)
	if err != nil {
		return value.Value{}, err
	}
	var out []byte
	done, references := 0, strings.Count(replacement, "$")
	for _, match := range found {
		if err := c.Reserve(int64(len(out) + references*(match[1]-match[0]))); err != nil {
			return value.Value{}, err
		}
		out = re.ExpandString(append(out, s[done:match[0]]...), replacement, s, match)
		done = match[1]
	}
	return value.Str(string(out) + s[done:]), c.Spend(int64(len(found)*len(replacement)+len(out)) / bytesPerStep)
}

// checkGroups refuses a reference to no group, such as $1_old, which Go would replace with nothing.
func (re pattern) checkGroups(replacement string) error {
	const wordCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	for _, after := range strings.Split(strings.ReplaceAll(replacement, "$$", " "), "$")[1:] {
		after = strings.TrimPrefix(after, "{")
		name := after[:len(after)-len(strings.TrimLeft(after, wordCharacters))]
		n, err := strconv.Atoi(name)
		if name != "" && re.SubexpIndex(name) < 0 && (err != nil || n > re.NumSubexp()) {
			return fmt.Errorf("the pattern has no group %q; write ${1}x for a group before a letter, and $$ for a dollar sign", name)
		}
	}
	return nil
}
