package undo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tend/integration/internal/rig"
	"tend/internal/daemon/program"
	"tend/internal/daemon/session"
	"tend/internal/engine"
	"tend/internal/host/state"
	"tend/internal/lang"
	"tend/internal/model/diag"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/internal/resources/fetch"
	"tend/internal/resources/fs"
	"tend/internal/resources/system"
	"tend/resource"
)

// site is a host with a tend of its own. That watches nothing, and is told when to look again, so that the steps do not overlap.
type site struct {
	sources
	root string
	// config and session are those of the process that runs, if any does.
	config  lang.Config
	session *session.Session
	store   *state.Store
}

func (s *site) path(names ...string) string { return filepath.Join(s.root, filepath.Join(names...)) }

func (s *site) onHost(at string) string { return s.path("host", at) }

func (s *site) stop() error {
	if s.session == nil {
		return nil
	}
	s.session.Engine.Stop()
	s.session.Running().Close()
	s.session = nil
	return s.store.Close()
}

func (s *site) start() error {
	log := slog.New(slog.DiscardHandler)
	kinds, err := schema.NewSet(slices.Concat(fetch.Kinds(), fs.Kinds(), system.Kinds())...)
	if err != nil {
		return err
	}
	if s.store, err = state.Open(s.path("state"), log); err != nil {
		return err
	}
	s.config = lang.Config{Kinds: kinds, Fleet: &fleet.Link{}, StateDir: s.path("state")}
	s.session = session.New(session.Config{Config: s.config, Path: s.path("program"), Log: log})
	s.session.StartEngine(engine.Config{Kinds: kinds, Store: s.store, Log: log, Jobs: 4, RemovalLimit: 100})
	return nil
}

// errRejected is for a program with a conflict or a cycle, which changes nothing.
var errRejected = errors.New("the program is rejected")

// load swaps a program in, and waits for all that follows.
func (s *site) load(ctx context.Context, declared []declaration, update engine.Update) error {
	var text strings.Builder
	for _, d := range declared {
		text.WriteString(s.spell(d))
	}
	if err := rig.Replace(s.path("program", "main.tend"), "# drawn\n"+text.String()); err != nil {
		return err
	}
	compiled, err := program.Compile(ctx, lang.New(s.config), s.path("program"))
	if _, isFault := errors.AsType[diag.List](err); isFault {
		return fmt.Errorf("the test has written a bad program: %w\n%s", err, &text)
	} else if err != nil {
		return err
	}
	p, delta := program.Evaluate(ctx, compiled, s.session.Setting(nil))
	if faults := p.Rejections(ctx, s.session.Running()); len(faults) > 0 {
		p.Close()
		return errRejected
	}
	update.Delta = delta
	s.session.Adopt(p, update)
	return s.session.Finish(ctx, func(engine.Progress) {})
}

// recheck does what a daemon's watches and retries would.
func (s *site) recheck(ctx context.Context) error {
	var ids []resource.ID
	for _, r := range s.session.Engine.Snapshot().Resources {
		ids = append(ids, r.ID)
	}
	s.session.Send(engine.Update{Recheck: ids})
	return s.session.Finish(ctx, func(engine.Progress) {})
}

// troubles has the resources that are neither right nor undone, with why.
func (s *site) troubles() map[resource.ID]string {
	found := map[resource.ID]string{}
	for _, r := range s.session.Engine.Snapshot().Resources {
		if r.Outcome != report.Kept && r.Outcome != report.Repaired && r.Outcome != report.Undone {
			id := resource.ID{Kind: strings.TrimSuffix(r.Kind, ":revert"), Name: strings.TrimPrefix(r.Name, s.onHost("")+"/")}
			found[id] = strings.ReplaceAll(fmt.Sprintf("%s: %s", r.Outcome, r.Error), s.onHost("")+"/", "")
		}
	}
	return found
}

// spell gives a declaration in the language.
func (s *site) spell(d declaration) string {
	name, fields := d.name, map[string]string{"on_remove": `"undo"`}
	if name == d.path() {
		name = s.onHost(name)
	}
	for field, value := range d.fields {
		switch field {
		case "path", "dest":
			value = s.onHost(value)
		case "url":
			value, fields["proxy"] = s.url+"/"+value, `""`
		case "source":
			if value == latest {
				value = s.path(latest, d.kind)
			} else {
				value = filepath.Join(s.folder, value, d.kind)
			}
		case "owner", "group":
			if fields[field] = strconv.Itoa(stranger); os.Geteuid() != 0 {
				delete(fields, field)
			}
			continue
		}
		if fields[field] = strconv.Quote(value); value == "true" {
			fields[field] = value
		}
	}
	text := fmt.Sprintf("%s %q {\n", d.kind, name)
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		text += fmt.Sprintf("  %s = %s\n", field, fields[field])
	}
	return text + "}\n"
}

// interfere takes an outsider's step, unless something other than a folder is on the way.
func (s *site) interfere(host tree, act step) error {
	at, n := s.onHost(act.path), host[act.path]
	switch {
	case act.verb == release:
		return node{form: link, text: filepath.Join(s.folder, act.path)}.put(s.path(latest))
	case slices.ContainsFunc(above(act.path), func(up string) bool { return host[up].form != folder && host[up].form != absent }):
		return nil
	case act.verb == put && act.node.form == absent:
		n = act.node
	case act.verb == put:
		if err := os.MkdirAll(filepath.Dir(at), 0o755); err != nil {
			return err
		}
		n = act.node
	case act.verb == chmod && (n.form == file || n.form == folder):
		return os.Chmod(at, os.FileMode(act.node.mode))
	case act.verb == addLine && n.form == file && (n.text == "" || strings.HasSuffix(n.text, "\n")):
		return errors.Join(os.WriteFile(at, []byte(n.text+act.node.text), 0), os.Chtimes(at, longAgo, longAgo))
	default:
		return nil
	}
	return n.put(at)
}
