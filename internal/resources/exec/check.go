package exec

import (
	"context"
	"errors"
	"os"
	"strings"

	"tend/internal/base/pathname"
	"tend/internal/host/command"
	"tend/resource"
)

// cause is one reason to run the command.
type cause struct{ field, finding string }

func (s *spec) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	last, err := recall(env)
	if err != nil {
		return resource.Plan{}, err
	}
	secret := s.Secret || len(env.Secrets) > 0
	env.SecretMemo = secret || last.Secret
	r := &run{spec: s, env: env, secret: secret}
	plan := resource.Plan{Outputs: last.outputs()}

	causes, err := r.causes(ctx, last)
	if len(causes) > 0 && err == nil && env.DryRun {
		err = r.describeError("run", command.Check(ctx, s.invocation(s.Run)))
	}
	if errors.Is(err, resource.ErrMissing) && len(causes) == 0 {
		causes = []cause{{"run", "has guards that cannot run yet"}}
	}
	if len(causes) > 0 {
		plan.Changes, plan.Apply = []resource.Change{r.change(causes)}, r.apply
	}
	return plan, err
}

// causes says why the command must run, and is empty if it need not.
func (r *run) causes(ctx context.Context, last memo) ([]cause, error) {
	if !r.hasTrigger() {
		return r.guards(ctx)
	}
	triggers, err := r.triggers(ctx, last)
	if len(triggers) == 0 || err != nil {
		return nil, err
	}
	allowed, err := r.allowed(ctx)
	if !allowed && err == nil {
		return nil, nil
	}
	return triggers, err
}

func (r *run) triggers(ctx context.Context, last memo) ([]cause, error) {
	var causes []cause
	if r.env.Refresh {
		causes = append(causes, cause{"refresh", "is owed"})
	}
	if r.Always && r.env.First {
		causes = append(causes, cause{"always", "has not run yet"})
	}
	if len(r.Watch) == 0 {
		return causes, nil
	}
	// A change in the instant after a run is no fault of that run. It has an event, and earns the next.
	if !r.env.Internal.Preview {
		if _, justRan := r.justRan.LoadAndDelete(r.env.ID); justRan && !r.env.First {
			return causes, nil
		}
	}
	if last.Watched == "" {
		return append(causes, cause{"watch", "has not run yet"}), nil
	}
	now, err := r.fingerprint(ctx)
	if now != last.Watched {
		causes = append(causes, cause{"watch", "saw a change"})
	}
	return causes, err
}

// allowed reports whether no guard holds the command back.
func (r *run) allowed(ctx context.Context) (bool, error) {
	findings, err := r.guards(ctx)
	return len(findings) > 0 || !r.hasGuard(), err
}

// guards gives the finding of each guard if all allow the command, and otherwise
// nothing. The first that does not spares the rest from running.
func (r *run) guards(ctx context.Context) ([]cause, error) {
	var causes []cause
	if len(r.Creates) > 0 {
		missing, err := firstMissing(r.Creates)
		if missing == "" {
			return nil, r.describeError("creates", err)
		}
		causes = append(causes, cause{"creates", r.reveal(missing, "a path") + " does not exist"})
	}
	for _, guard := range []struct {
		field       string
		command     resource.Command
		wantSuccess bool
	}{{"only_if", r.OnlyIf, true}, {"unless", r.Unless, false}} {
		if guard.command.IsZero() {
			continue
		}
		result, err := r.execute(ctx, guard.field, r.invocation(guard.command))
		if err != nil || (result.Code == 0) != guard.wantSuccess {
			return nil, err
		}
		causes = append(causes, cause{guard.field, "gives " + result.Status()})
	}
	return causes, nil
}

// firstMissing does not follow a final link: a link that leads nowhere was still created.
func firstMissing(paths []string) (string, error) {
	for _, path := range paths {
		if _, err := os.Lstat(path); pathname.IsAbsent(err) {
			return path, nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}

func (r *run) change(causes []cause) resource.Change {
	findings := make([]string, len(causes))
	for i, c := range causes {
		if findings[i] = c.finding; i > 0 {
			findings[i] = c.field + " " + c.finding
		}
	}
	return resource.Change{
		Field: causes[0].field,
		From:  oneLine(strings.Join(findings, ", and ")),
		To:    "run " + r.reveal(oneLine(command.Text(r.Run)), "(secret)"),
	}
}

func oneLine(text string) string {
	const mostRunes = 200
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > mostRunes {
		return string(runes[:mostRunes]) + "…"
	}
	return string(runes)
}

func (*spec) Withdraws() bool { return true }

// Withdraw has nothing to take back. It keeps the last outputs, so that what reads them does not hold.
func (*spec) Withdraw(_ context.Context, env *resource.Env) (resource.Plan, error) {
	last, err := recall(env)
	env.SecretMemo = env.SecretMemo || last.Secret
	return resource.Plan{Outputs: last.outputs()}, err
}
