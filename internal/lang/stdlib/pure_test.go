package stdlib

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"tend/internal/model/value"
)

func TestEdgeCases(t *testing.T) {
	b := newBench(t)
	for line, want := range map[string]string{
		`range -9223372036854775808, 9223372036854775807, 9223372036854775807`: `[-9223372036854775808, -1, 9223372036854775806]`,
		`range 1, 5, 0`:                                  `!cannot be 0`,
		`range 5, 1`:                                     `[]`,
		`str.split "", ","`:                              `[]`,
		`str.split "aé", ""`:                             `["a", "é"]`,
		`str.lines "a\r\nb"`:                             `["a", "b"]`,
		`str.slice "héllo", 1, 99`:                       `"éllo"`,
		`str.slice "abc", 2, 1`:                          `""`,
		`str.join [1, [2]]`:                              `!item 1 is a list`,
		`str.format "%d", "1"`:                           `!%d cannot format the str`,
		`str.format "%s %s", 1`:                          `!no argument left`,
		`str.format "%s", 1, 2`:                          `!uses 1 arguments, but got 2`,
		`str.format "100%"`:                              `!write %%`,
		`str.format "%99999999d", 1`:                     `!bad width`,
		`str.to_int "99999999999999999999"`:              `!too large`,
		`str.to_float "NaN"`:                             `!not a number`,
		`str.to_duration "30"`:                           `!not a duration`,
		`str.to_bytes "1 XB"`:                            `!not a size`,
		`str.compare_versions "1.02", "1.2"`:             `0`,
		`str.compare_versions "1.0", "1.0a"`:             `-1`,
		`list.chunk [1], 0`:                              `!at least 1`,
		`map.zip ["a"], []`:                              `!differ in length`,
		`map.merge {"a": {"b": 1}}, {"a": null}`:         `{"a": null}`,
		`math.sum [9223372036854775807, 1]`:              `!too large`,
		`math.sum [0, -1, 0]`:                            `-1`,
		`math.floor 1e19`:                                `!too large`,
		`math.sqrt -1`:                                   `!not a finite`,
		`math.min "a", "b"`:                              `!expected a number`,
		`math.clamp 1, 5, 2`:                             `!above high`,
		`regex.match "a", "("`:                           `!missing closing )`,
		`regex.replace "a", "(a)", "$1_old"`:             `!no group "1_old"`,
		`regex.replace "a", "(a)", "${1}_$$x"`:           `"a_$x"`,
		`regex.capture_all "b", "(a)?b"`:                 `[[""]]`,
		`cidr.host "10.0.0.0/30", 4`:                     `!no address number 4`,
		`cidr.host "fd00::/64", -1`:                      `"fd00::ffff:ffff:ffff:ffff"`,
		`cidr.subnet "10.0.0.0/24", 9, 0`:                `!from 0 to 8`,
		`cidr.contains "10.0.0.0/16", "10.0.0.0/8"`:      `false`,
		`cidr.contains "::/0", "10.0.0.1"`:               `false`,
		`cidr.size "::/0"`:                               `!too large`,
		`base64.decode "a"`:                              `!cannot decode`,
		`shell.join ["", "a\u0000"]`:                     `!NUL`,
		`hash.spread 1000000, "backup"`:                  `449667`,
		`hash.sha512_crypt "a", "$x"`:                    `!a salt is`,
		`time.format 1700000000000`:                      `!not milliseconds`,
		`time.parse "2024-07-01", "Europe/Berlin"`:       `1719784800`,
		`time.parts 0, "Mars/Olympus"`:                   `!no time zone`,
		`time.window "9", "10:00"`:                       `!not a time of day`,
		`time.window "09:00", "10:00", ["mon-frd"]`:      `!not a day`,
		`hash.sha512_crypt "Hello world!", "saltstring"`: `"$6$saltstring$svn8UoSVapNtMuq1ukKS4tPQd8iKwSMHWjl/O817G3uBnIFNjnQJuesI68u4OTLiBFdcbYEdFCoEOfaS35inz1"`,
	} {
		b.expect(line, want)
	}
}

func TestHugeResultsAreRefusedBeforeTheyAreBuilt(t *testing.T) {
	b := newBench(t)
	long := `"` + strings.Repeat("a", 20_000) + `"`
	for _, line := range []string{
		`range 9223372036854775807`,
		`str.repeat "ab", 9223372036854775807`,
		`str.pad_left "a", 9223372036854775807`,
		`str.indent "a", 9223372036854775807`,
		`str.replace ` + long + `, "a", ` + long,
		`regex.replace ` + long + `, "a", ` + long,
		`regex.match ` + long + `, "(a?){1000}"`,
		`regex.find_all ` + long + `, "a*b|a"`,
		`cidr.subnets "::/0", 128`,
	} {
		b.expect(line, "!over the limit")
	}
}

func TestMatchesAgreeWithGo(t *testing.T) {
	b := newBench(t)
	for _, text := range []string{``, `a*`, `^a`, `(?m)^|$`, `\b`, `\B(.)`, `(a)|(é)`, `(?i)A+?`, `(?U)a+`, `\Qa,`, `,\s*`, `.$`} {
		re, err := compilePattern(text)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range []string{"a", "aab", "éa, aa,\naé,", "a\xffa"} {
			reference := regexp.MustCompile(text)
			if got, err := re.matches(b, s); err != nil || !reflect.DeepEqual(got, reference.FindAllStringSubmatchIndex(s, -1)) {
				t.Errorf("matches of %q in %q: %v, %v", text, s, got, err)
			}
			if got, err := splitAtMatches(b, re, s, nil); err != nil || !reflect.DeepEqual(texts(got), reference.Split(s, -1)) {
				t.Errorf("%q split at %q: %s, %v", s, text, got, err)
			}
		}
	}
}

func TestSelectionsKeepSecrecyExact(t *testing.T) {
	b := newBench(t)
	users := value.List(value.Record(value.Field("name", value.Str("ada")), value.Field("password", value.Str("hunter2").Conceal())))
	has := func(name string) value.Value {
		return value.Func(goFunc(func(args ...value.Value) value.Value {
			part, _ := args[0].Field(name)
			return chosenBy(value.Bool(true), part)
		}))
	}
	for _, name := range []string{"list.filter", "list.sort_by"} {
		for by, wantSecret := range map[string]bool{"name": false, "password": true} {
			got, err := b.call(name, users, has(by))
			if err != nil {
				t.Fatal(err)
			}
			if user, _ := got.Items()[0].Field("name"); user.IsSecret() != wantSecret {
				t.Errorf("%s by %s gives the name %s", name, by, user)
			}
		}
	}
	if got, err := b.call("secret.reveal", users); err != nil || got.IsSecret() || value.Compare(got, users) != 0 {
		t.Errorf("revealed %s, %v", got, err)
	}
	if got, err := b.call("yaml.decode", value.Str("a: [hunter2]").Conceal()); err != nil || got.String() != `{"a": [(secret)]}` {
		t.Errorf("decoded %s, %v", got, err)
	}
	_, err := b.call("yaml.decode", value.Str("a: 1\nb: *hunter2").Conceal().WithOrigin(&value.Origin{File: "db.age"}))
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "db.age:2") {
		t.Errorf("a fault in a secret: %v", err)
	}
}

func BenchmarkModules(b *testing.B) {
	for b.Loop() {
		Modules()
	}
}
