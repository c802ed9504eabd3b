package puppet

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestACatalogIsFoundInWhatPuppetPrints(t *testing.T) {
	s := newSite().top("File[/é]", params{"content": "x"})
	want, plain := s.imported(t, false).Source, string(s.json(t))
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	for _, input := range []string{
		"\x1b[mNotice: Compiled catalog for web1\x1b[0m\r\n" + plain + "\nNotice: done\n",
		`{"catalog": ` + plain + `, "logs": []}`,
		`{"document_type": "Catalog", "data": ` + plain + `}`,
		"\ufeff" + plain,
		wide,
	} {
		if got, err := Import(t.Context(), []byte(input), Options{Kinds: testKinds(t)}); err != nil || got.Source != want {
			t.Errorf("%q gives %+v, %v", input, got, err)
		}
	}
}

func TestBadCatalogsAreRefused(t *testing.T) {
	plain := string(newSite().top("File[/a]", params{"content": "x"}).json(t))
	cyclic := newSite().top("Package[a]", params{"require": "Package[b]"}).top("Package[b]", params{"require": "Package[a]"})
	nested := newSite().add("Class[B]", "Class[A]", params{"noop": true}).add("Class[A]", "Class[B]", nil)
	for input, want := range map[string]string{
		" \n":                                        "empty",
		"---\nresources: []\n":                       "YAML",
		"file { '/a': }\n":                           "no catalog in JSON",
		"Error: Could not parse\n":                   "Puppet's errors",
		"[]":                                         "a list",
		`{"name": "web1", "values": {}}`:             `no "resources"`,
		`{"resources": {"data": []}}`:                `"resources" is not as`,
		`{"resources": [{}]}`:                        "no type or no title",
		`{"catalog_format": 3, "resources": []}`:     "catalog_format is 3",
		"Notice: x\n{\n\"resources\": nonsense}":     "line 3",
		plain[:len(plain)/2]:                         "cut short",
		plain + plain:                                "one catalog at a time",
		strings.Replace(plain, `"x"`, "\"\xff\"", 1): "UTF-8",
		string(cyclic.json(t)):                       "Package[a] -> Package[b]",
		string(nested.json(t)):                       "dependency cycle",
		string(newSite().top("Package[a]", nil).top("Package[a]", nil).json(t)):     "Package[a] twice",
		string(newSite().add("Class[Gone]", "Package[a]", nil).json(t)):             "Class[Gone]",
		string(newSite().top("Package[a]", params{"notify": "Service[b]"}).json(t)): "Service[b], which is not in the catalog",
	} {
		if _, err := Import(t.Context(), []byte(input), Options{Kinds: testKinds(t)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q should give %q, and gives %v", input, want, err)
		}
	}
}
