package foreign

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"tend/internal/host/child"
	"tend/internal/host/command"
	"tend/internal/model/value"
	"tend/resource"
)

type cfengine struct {
	Label       string        `tend:"label,name" doc:"The promiser, or any name if promiser is set."`
	Module      string        `tend:"module,source,required" doc:"The file of the promise module."`
	Interpreter string        `tend:"interpreter" doc:"What runs the module; by default its #! line says, and a .py file goes to Python."`
	Type        string        `tend:"type" doc:"The promise type; the module's file name, less its extension, by default."`
	Promiser    *string       `tend:"promiser" doc:"What the promise is about; the label by default."`
	Attributes  resource.Data `tend:"attributes" doc:"The promise's attributes, as a record or a map. Scalars are sent as strings, as CFEngine sends them."`
	DryRun      *bool         `tend:"dry_run" doc:"With false, a dry run does not even start the module. With true, the module must advertise action_policy."`
	common

	pool *pool
}

type cfengineOutputs struct {
	Classes []string `tend:"classes" doc:"The result classes of the last evaluation."`
}

func (s *cfengine) Validate() error {
	faults := []error{s.validate(), validateKeyed("attributes", s.Attributes)}
	for _, attribute := range decoded(s.Attributes).Entries() {
		if name := attribute.Key.Str(); name == "action_policy" {
			faults = append(faults, &resource.FieldError{Field: "attributes", Message: "action_policy is tend's to set", Hint: "use audit = true"})
		} else if !isIdentifier(name) {
			// The Bash library evaluates names.
			faults = append(faults, resource.Invalid("attributes", "a name may hold only letters, digits and underscores"))
			break
		}
	}
	return errors.Join(faults...)
}

func (s *cfengine) Watches() []resource.Watch     { return s.watches(s.Module) }
func (s *cfengine) Relations() resource.Relations { return s.relations(s.Module) }

// Scheduling has promises wait for their module in the scheduler, so that one which hangs takes up one worker.
func (s *cfengine) Scheduling() resource.Scheduling {
	return resource.Scheduling{Slow: true, Lock: "cfengine:" + s.Module}
}

func (s *cfengine) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	source, err := readSource(s.Module)
	if err != nil {
		return resource.Plan{}, err
	}
	p := &promise{cfengine: s, voice: s.voice(env), argv: []string{s.Interpreter, s.Module}}
	if s.Interpreter == "" {
		if p.argv, err = launcher(s.Module, source, defaultPython()); err != nil {
			return resource.Plan{}, err
		}
	}
	if err := command.Check(ctx, command.Spec{Command: resource.Command{Argv: p.argv}}); command.IsMissing(err) {
		return resource.Plan{}, resource.Missing(err)
	}
	return s.plan(ctx, env, p, s.Module, encoded(p.request(false)))
}

// promise is one use of a promise module.
type promise struct {
	*cfengine
	voice voice
	argv  []string
}

func (*promise) outputs(result string) any {
	var out cfengineOutputs
	_ = json.Unmarshal([]byte(result), &out.Classes) // It is what evaluate made.
	return out
}

// request lacks only the operation.
func (p *promise) request(warnOnly bool) value.Value {
	var attributes []value.Entry
	for name, v := range decoded(p.Attributes).All() {
		if !v.IsNull() {
			attributes = append(attributes, value.Field(name.Str(), asStrings(v)))
		}
	}
	if warnOnly {
		attributes = append(attributes, value.Field("action_policy", value.Str("warn")))
	}
	return value.Map(
		value.Field("log_level", value.Str("info")),
		value.Field("promise_type", value.Str(cmp.Or(p.Type, strings.TrimSuffix(filepath.Base(p.Module), filepath.Ext(p.Module))))),
		value.Field("promiser", value.Str(*cmp.Or(p.Promiser, &p.Label))),
		value.Field("attributes", value.Map(attributes...)),
		value.Field("filename", value.Str("tend")),
		value.Field("line_number", value.Int(0)),
	)
}

// asStrings makes a string of a scalar, and an slist of a list of them. Anything else is a data container, and stays.
func asStrings(v value.Value) value.Value {
	if v.Kind() != value.ListKind {
		if text, isScalar := v.Text(); isScalar {
			return value.Str(text)
		}
		return v
	}
	texts := make([]string, v.Len())
	for i, item := range v.Items() {
		text, isScalar := item.Text()
		if texts[i] = text; !isScalar {
			return v
		}
	}
	return value.Strs(texts)
}

func (p *promise) rehearse(ctx context.Context) (answer, error) {
	if p.DryRun != nil && !*p.DryRun {
		return answer{}, errNoRehearsal
	}
	return p.ask(ctx, true)
}

func (p *promise) perform(ctx context.Context) (answer, error) { return p.ask(ctx, false) }

func (p *promise) ask(ctx context.Context, warnOnly bool) (a answer, refusal error) {
	var secrets []string
	if p.voice.secret {
		// The process may let one slip while it serves another promise.
		secrets = value.SecretTexts(decoded(p.Attributes).Conceal())
		if p.Promiser != nil {
			secrets = append(secrets, *p.Promiser)
		}
	}
	err := p.pool.talk(ctx, p.argv, stamp(p.seed, "", p.Module), secrets, func(s *session) (err error) {
		if refusal = p.suits(s, warnOnly); refusal == nil {
			var r response
			if r, err = p.send(s, warnOnly); err == nil {
				a, refusal = p.read(s.conn, r, warnOnly)
			}
		}
		return err
	})
	if err = cmp.Or(err, refusal); err != nil {
		err = fmt.Errorf("module %s: %w", filepath.Base(p.Module), err)
	}
	return a, err
}

// suits says why the promise may not be sent to a module.
func (p *promise) suits(s *session, warnOnly bool) error {
	switch {
	case !warnOnly || s.canWarn:
		return s.admits(p.request(warnOnly))
	case p.DryRun != nil:
		return errors.New("dry_run is true, but it does not advertise action_policy")
	}
	return errNoRehearsal
}

// send has the promise evaluated if it is valid, and gives the last response.
func (p *promise) send(s *session, warnOnly bool) (response, error) {
	if p.voice.secret {
		s.conn.Withhold()
	}
	request := p.request(warnOnly)
	r, err := s.exchange("validate_promise", request)
	if err != nil || r.Result != "valid" {
		return r, err
	}
	return s.exchange("evaluate_promise", request)
}

// read maps a response onto an answer or a failure.
func (p *promise) read(conn *child.Conn, r response, warnOnly bool) (answer, error) {
	said := func(levels ...string) string { return conn.Scrub(r.said(levels...)) }
	faults, warnings := said("critical", "error"), said("warning")
	failure := func(text string) error {
		return conn.Explain(p.voice.explain(errors.New(text), ": ", cmp.Or(faults, warnings)))
	}
	a := answer{result: encoded(value.Strs(r.Classes))}
	switch {
	case r.Operation == "validate_promise":
		return a, p.voice.refusal(resource.Untouched(failure("it finds the promise invalid")))
	case r.Result == "repaired" && warnOnly:
		return a, failure("it made a repair, though it was asked only to warn")
	case r.Result == "not_kept" && warnOnly && (faults == "" || warnings != ""):
		a.changes = eachReported(said("critical", "error", "warning"))
	case r.Result == "repaired":
		a.changes = eachReported(said("notice", "info"))
		p.voice.warn(warnings)
	case r.Result == "not_kept":
		return a, p.voice.refusal(failure("the promise was not kept"))
	case r.Result == "kept":
		p.voice.warn(faults)
	case r.Result == "error":
		return a, failure("it reports an error")
	}
	return a, nil
}

func eachReported(lines string) (changes []resource.Change) {
	for line := range strings.SplitSeq(lines, "\n") {
		changes = append(changes, reported(line))
	}
	return changes
}
