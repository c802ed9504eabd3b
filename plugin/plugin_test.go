package plugin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tend/internal/conformance"
	"tend/internal/host/command"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	hosting "tend/internal/plugin"
	"tend/resource"
)

// TestMain makes the test binary a plugin when it is run as one.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == "serve-mirror" {
		Main(mirrorKind())
	}
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func install(t *testing.T, name string) (path string, known *schema.Set) {
	t.Parallel()
	self, err := os.Executable()
	check(t, err)
	path = filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte("#!/bin/sh\nexec "+command.Quote(self)+" serve-"+name), 0o700))
	known, err = schema.NewSet()
	check(t, err)
	manifest, _, err := hosting.Interview(t.Context(), path, known)
	check(t, err)
	check(t, os.WriteFile(path+hosting.ManifestSuffix, manifest, 0o600))
	return path, known
}

// mirror has a field of each sort, and shows what it was given.
type mirror struct {
	Name string `tend:"name,name"`
	settings
}

type settings struct {
	Owner string           `tend:"owner,orint"`
	Paths []string         `tend:"paths,path,orone"`
	Wait  time.Duration    `tend:"wait"`
	Ratio float64          `tend:"ratio"`
	Count *int             `tend:"count"`
	Mode  string           `tend:"mode" enum:"a,b"`
	Env   map[string]int   `tend:"env"`
	Run   resource.Command `tend:"run"`
	Data  resource.Data    `tend:"data"`
	Peers []peer           `tend:"peers"`
}

type peer struct {
	Host string        `tend:"host"`
	Idle time.Duration `tend:"idle"`
}

type mirrored struct {
	Spec      settings `tend:"spec"`
	Refreshes int      `tend:"refreshes"`
	None      *int     `tend:"none"`
}

func mirrorKind() resource.Kind {
	return resource.Kind{Name: "mirror", Refreshable: true, Outputs: mirrored{}, New: func() resource.Spec { return &mirror{settings: settings{Mode: "a", Wait: time.Minute}} }}
}

func (m *mirror) Validate() error {
	if m.Ratio > 1 {
		return resource.Invalid("ratio", "is at most 1")
	}
	return nil
}

func (m *mirror) Relations() resource.Relations {
	return resource.Relations{Needs: []resource.Claim{resource.User(m.Owner)}}
}

func (m *mirror) Check(_ context.Context, env *resource.Env) (resource.Plan, error) {
	fmt.Println("this must not reach the answers")
	if m.Name == "early" {
		return resource.Plan{}, resource.Missing(errors.New("not yet"))
	}
	env.Watch(resource.Watch{Path: "/found", Scope: resource.Tree})
	shown := mirrored{Spec: m.settings}
	err := env.Recall(&shown.Refreshes)
	plan := resource.Plan{Outputs: shown, Apply: func(context.Context) error { return env.Remember(shown.Refreshes + 1) }}
	if env.Refresh {
		plan.Changes = []resource.Change{{Field: "text", Text: &resource.Text{Before: "a\n", After: "b\n"}}}
	}
	return plan, err
}

func (m *mirror) List(_ context.Context, within string) ([]resource.Spec, error) {
	m.Name, m.Mode = within, "b"
	return []resource.Spec{m}, nil
}

func TestAKindIsTheSamePluggedInAsBuiltIn(t *testing.T) {
	path, known := install(t, "mirror")
	host := hosting.NewHost(slog.New(slog.DiscardHandler))
	defer host.Close()
	p, err := host.Load(path, hosting.Disk{}, known)
	check(t, err)
	fields := conformance.Fields{
		"owner": 5, "paths": "/a/../b", "ratio": 1, "count": 0, "env": conformance.Fields{"k": 1}, "run": "true", "data": []string{"x"},
		"peers": value.List(value.Record(value.Field("host", value.Str("h")), value.Field("idle", value.Duration(time.Millisecond)))),
	}
	built, plugged := conformance.Declare(t, mirrorKind(), "m", fields), conformance.DeclareAs(t, p.Kinds[0], "m", fields)
	for _, r := range []*conformance.Resource{built, plugged} {
		var watched []resource.Watch
		r.Env.Refresh, r.Env.OnWatch = true, func(watches []resource.Watch) { watched = watches }
		relations, _ := schema.Traits(r.Spec())
		if changes := r.MustConverge(); len(changes) != 1 || changes[0].Text.After != "b\n" || string(r.Env.Memo) != "1" ||
			!slices.Equal(watched, []resource.Watch{{Path: "/found", Scope: resource.Tree}}) || !slices.Equal(relations.Needs, []resource.Claim{resource.User("5")}) {
			t.Errorf("got the changes %+v, the memo %s, the watches %v and %+v", changes, r.Env.Memo, watched, relations)
		}
		if _, err := r.Sibling("early", nil).Check(); !errors.Is(err, resource.ErrMissing) {
			t.Errorf("got %v for what is missing", err)
		}
	}
	if a, b := schema.Encode(built.Outputs), schema.Encode(plugged.Outputs); !value.Identical(a, b) {
		t.Errorf("built in: %s\nplugged in: %s", a, b)
	}
	if _, err := plugged.Sibling("m", conformance.Fields{"ratio": 2}).Check(); err == nil || !strings.HasPrefix(err.Error(), "ratio: is at most 1") {
		t.Errorf("got %v for what is invalid", err)
	}
	if all, err := p.Inventory(t.Context(), "mirror", "here"); err != nil || all[0].Source() != "mirror \"here\" {mode = \"b\"}\n" {
		t.Errorf("got the inventory %v, %v", all, err)
	}
}
