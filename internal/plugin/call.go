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

	"tend/internal/base/style"
	"tend/internal/host/child"
	"tend/internal/host/command"
	"tend/internal/model/schema"
	"tend/internal/plugin/wire"
	"tend/resource"
)

//go:embed library.sh
var shellLibrary string

func commandFor(path string) command.Spec {
	return command.Spec{Command: resource.Command{Argv: []string{path}}, Env: map[string]string{
		"TEND_SHELL_LIBRARY": shellLibrary,
		// Python's cache would change the program's folder, and hide an edit that keeps a file's size and second.
		"PYTHONDONTWRITEBYTECODE": "1",
	}}
}

// command refuses a file that no program has loaded, such as one whose edit was rejected.
func (p *Plugin) command() (command.Spec, error) { return commandFor(p.Path), p.verify(nil) }

func (p *Plugin) errorf(format string, args ...any) error {
	return fmt.Errorf("plugin %s: %w", filepath.Base(p.Path), fmt.Errorf(format, args...))
}

// reply is an answer whose texts are without secrets.
type reply struct {
	wire.Answer
	// changed has the fields of the changes as the plugin named them, and is only for the plugin.
	changed []string
}

// call makes one request.
func (p *Plugin) call(ctx context.Context, request wire.Request, secrets []string, log *slog.Logger) (answer reply, refusal error) {
	if p.host == nil {
		return answer, p.errorf("it may not be run here")
	}
	g := p.host.hold(p)
	defer p.host.release(g, linger)
	err := g.Talk(ctx, secrets, func(conn *child.Conn) (err error) {
		if answer.Answer, err = g.exchange(conn, request); err != nil {
			return err
		}
		for i := range answer.Changes {
			c := &answer.Changes[i]
			answer.changed = append(answer.changed, c.Field)
			// A name from the schema tells nothing, and is needed to see that its field is secret.
			if k := p.byName[request.Kind]; k.Field(c.Field) == nil {
				c.Field = conn.Scrub(c.Field)
			}
			for _, text := range [...]*string{&c.From, &c.To, &c.Before, &c.After} {
				*text = conn.Scrub(*text)
			}
		}
		if refusal = refusalOf(conn, answer.Answer); refusal == nil && log.Enabled(ctx, slog.LevelDebug) && conn.Stderr() != "" {
			log.Debug("the plugin wrote to standard error", "op", request.Op, "text", conn.Stderr())
		}
		return nil
	})
	if err != nil {
		return reply{}, p.errorf("%w", err)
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
		return answer, notJSON(conn, rest)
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

// notJSON shows the place of the fault in what began as an answer, which may be long.
func notJSON(conn *child.Conn, text []byte) error {
	const shown = 60
	text = bytes.TrimSpace(text)
	fault, found := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !found || !bytes.HasPrefix(text, []byte("{")) || conn.KnowsSecrets() {
		return nonsense(conn, "is not JSON", text)
	}
	before := strings.ToValidUTF8(string(text[max(fault.Offset-shown, 0):fault.Offset]), "")
	return fmt.Errorf("its answer is not JSON: %w, at the end of: %s", fault, style.Harmless(strings.Join(strings.Fields(before), " ")))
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
