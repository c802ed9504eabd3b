package plugin

import (
	"bytes"
	"context"
	_ "embed" // for the shell library
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"

	"tend/engine/resource"
	"tend/internal/child"
	"tend/internal/command"
	"tend/internal/plugin/wire"
	"tend/internal/schema"
)

//go:embed library.sh
var shellLibrary string

func commandFor(path string) command.Spec {
	return command.Spec{Command: resource.Command{Argv: []string{path}}, Env: map[string]string{"TEND_SHELL_LIBRARY": shellLibrary}}
}

// command refuses a file that no program has loaded, such as one whose edit was rejected.
func (p *Plugin) command() (command.Spec, error) { return commandFor(p.Path), p.verify(nil) }

func (p *Plugin) errorf(format string, args ...any) error {
	return fmt.Errorf("plugin %s: %w", filepath.Base(p.Path), fmt.Errorf(format, args...))
}

// call makes one request. The texts of the answer are without secrets.
func (p *Plugin) call(ctx context.Context, request wire.Request, secrets []string, log *slog.Logger) (answer wire.Answer, refusal error) {
	if p.host == nil {
		return answer, p.errorf("it may not be run here")
	}
	g := p.host.hold(p)
	defer p.host.release(g, linger)
	err := g.Talk(ctx, secrets, func(conn *child.Conn) (err error) {
		if answer, err = g.exchange(conn, request); err != nil {
			return err
		}
		for i := range answer.Changes {
			c := &answer.Changes[i]
			for _, text := range [...]*string{&c.Field, &c.From, &c.To, &c.Before, &c.After} {
				*text = conn.Scrub(*text)
			}
		}
		if refusal = refusalOf(conn, answer); refusal == nil && log.Enabled(ctx, slog.LevelDebug) && conn.Stderr() != "" {
			log.Debug("the plugin wrote to standard error", "op", request.Op, "text", conn.Stderr())
		}
		return nil
	})
	if err != nil {
		return wire.Answer{}, p.errorf("%w", err)
	}
	return answer, refusal
}

func refusalOf(conn *child.Conn, answer wire.Answer) error {
	if answer.Error == "" {
		return nil
	}
	err := conn.Explain(errors.New(command.LastWords(conn.Scrub(answer.Error))))
	if answer.Missing {
		err = resource.Missing(err)
	}
	if answer.Untouched {
		err = resource.Untouched(err)
	}
	return err
}

func (g *guest) exchange(conn *child.Conn, request wire.Request) (answer wire.Answer, err error) {
	g.sent++
	request.ID = g.sent
	encoder := json.NewEncoder(conn)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(request); err != nil {
		return answer, err
	}
	var text json.RawMessage
	decoder := json.NewDecoder(conn)
	err = decoder.Decode(&text)
	rest, _ := io.ReadAll(decoder.Buffered()) // It is in memory.
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return answer, nonsense(conn, "is not JSON", rest)
	} else if err != nil {
		return answer, err
	}
	if len(bytes.TrimSpace(rest)) > 0 {
		return answer, nonsense(conn, "goes on after its end", rest)
	}
	if err := decodeStrictly(text, &answer); err != nil {
		return answer, fmt.Errorf("its answer to %s is malformed: %w", request.Op, err)
	}
	if answer.ID != request.ID {
		return answer, fmt.Errorf(`its answer to %s has the "id" %d, and the request had %d`, request.Op, answer.ID, request.ID)
	}
	return answer, nil
}

func nonsense(conn *child.Conn, fault string, text []byte) error {
	if conn.KnowsSecrets() {
		// It may end in the middle of one.
		return errors.New("its answer " + fault)
	}
	return fmt.Errorf("its answer %s: %q", fault, oneLine(strings.TrimSpace(string(text))))
}

func (g *guest) askSchema(conn *child.Conn) (wire.Manifest, error) {
	answer, err := g.exchange(conn, wire.Request{Op: wire.Schema, Protocol: wire.Protocol})
	switch {
	case err != nil:
	case answer.Error != "":
		err = errors.New(command.LastWords(answer.Error))
	case answer.Protocol != wire.Protocol:
		err = otherProtocol(answer.Protocol)
	}
	return answer.Manifest, err
}

// greet sees that the process is what the program was checked against.
func (g *guest) greet(conn *child.Conn) error {
	manifest, err := g.askSchema(conn)
	if err == nil && !bytes.Equal(spell(manifest), spell(g.plugin.manifest)) {
		err = fmt.Errorf("its schema differs from its manifest; to rewrite that, run: tend plugin schema %s", g.plugin.Path)
	}
	return err
}

// Interview runs the executable at an absolute path, and gives the manifest that it should have, with the names of its kinds.
func Interview(ctx context.Context, path string, known *schema.Set) (manifest []byte, kinds []string, err error) {
	if err := checkFile(Disk{}, path, true); err != nil {
		return nil, nil, err
	}
	p := &Plugin{Plugin: schema.Plugin{Path: path}}
	g := &guest{}
	g.Child = child.New(child.Config{
		Command: func() (command.Spec, error) { return commandFor(path), nil },
		Greet: func(conn *child.Conn) (err error) {
			p.manifest, err = g.askSchema(conn)
			return err
		},
	})
	defer g.Stop()
	if err = g.Talk(ctx, nil, func(*child.Conn) error { return nil }); err == nil {
		err = p.describe(known)
	}
	if err != nil {
		return nil, nil, p.errorf("%w", err)
	}
	for _, kind := range p.Kinds {
		kinds = append(kinds, kind.Name)
	}
	return spell(p.manifest), kinds, p.identify(Disk{})
}
