package proof

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"tend/internal/conformance"
	"tend/internal/host/command"
	"tend/internal/model/schema"
	"tend/internal/plugin/wire"
	"tend/resource"
)

// CasesSuffix follows the executable's name in that of its cases.
const CasesSuffix = ".test.toml"

// testCase is a conformance.Case in a file. Its commands are for sh, and run in a fresh folder that $DIR names.
type testCase struct {
	Title string `toml:"title"`
	Kind  string `toml:"kind"`
	Name  string `toml:"name"`
	// Fields have the types of a schema that is known only at run time.
	Fields  map[string]any `toml:"fields"`
	Secrets []string       `toml:"secrets"`
	Setup   string         `toml:"setup"`
	Observe string         `toml:"observe"`
	Want    string         `toml:"want"`
	Drifts  []drift        `toml:"drift"`
}

type drift struct {
	Run    string `toml:"run"`
	Want   string `toml:"want"`
	Silent bool   `toml:"silent"`
	Fails  bool   `toml:"fails"`
}

func readCases(path string, kinds []*schema.Kind) ([]testCase, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s; each [[case]] in it has a kind, name, fields, observe and want", path)
	} else if err != nil {
		return nil, err
	}
	var file struct {
		Cases []testCase `toml:"case"`
	}
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&file)
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := fault.Position()
		return nil, fmt.Errorf("%s:%d:%d: %w", path, line, column, fault)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, c := range file.Cases {
		switch {
		case !slices.ContainsFunc(kinds, func(kind *schema.Kind) bool { return kind.Name == c.Kind }):
			return nil, fmt.Errorf("%s: case %d: the plugin has no kind %q", path, i+1, c.Kind)
		case c.Observe == "":
			return nil, fmt.Errorf("%s: case %d: it needs observe, a command that prints the managed state", path, i+1)
		case c.Title == "":
			file.Cases[i].Title = fmt.Sprint("case ", i+1)
		}
	}
	return file.Cases, nil
}

// prepare runs the setup in a fresh folder.
func (c *testCase) prepare(t conformance.T, kind *schema.Kind) (subject conformance.Subject, dir string) {
	dir = t.TempDir()
	place := func(text string) string { return strings.ReplaceAll(text, "$DIR", dir) }
	run := func(script string) string {
		result, err := command.Run(t.Context(), command.Spec{Command: resource.Command{Script: script}, Dir: dir, Env: map[string]string{"DIR": dir}})
		if err = errors.Join(err, result.Err()); err != nil {
			t.Fatalf("the case's command %q failed: %v", script, err)
		}
		return strings.TrimSpace(result.Stdout)
	}
	if c.Setup != "" {
		run(c.Setup)
	}
	subject = conformance.Subject{
		Name: place(c.Name), Fields: conformance.Fields{}, Want: strings.TrimSpace(place(c.Want)), Observe: func() string { return run(c.Observe) },
	}
	text, err := json.Marshal(c.Fields)
	if err != nil {
		t.Fatalf("its fields: %v", err)
	}
	fields, err := wire.DecodeFields([]byte(place(string(text))), kind.Struct)
	if err != nil {
		t.Fatalf("its fields: %v", err)
	}
	for name, field := range fields.All() {
		if slices.Contains(c.Secrets, name.Str()) {
			field = field.Conceal()
		}
		subject.Fields[name.Str()] = field
	}
	for _, d := range c.Drifts {
		subject.Drifts = append(subject.Drifts, conformance.Drift{
			Name: d.Run, Do: func() { run(d.Run) }, Want: strings.TrimSpace(place(d.Want)), Silent: d.Silent, Fails: d.Fails,
		})
	}
	return subject, dir
}
