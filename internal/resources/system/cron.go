package system

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"tend/internal/host/account"
	"tend/internal/host/command"
	"tend/internal/resources/internal/safefile"
	"tend/internal/resources/internal/textedit"
	"tend/resource"
)

const (
	cronFolder = "/etc/cron.d"
	// longestCronText is what Debian's cron reads of a command or a variable.
	longestCronText = 990

	lettersAndDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

type cron struct {
	Label    string            `tend:"label,name" doc:"A name for the job."`
	State    string            `tend:"state" enum:"present,absent" doc:"Whether the job exists."`
	Schedule string            `tend:"schedule" doc:"Minute, hour, day of the month, month and day of the week, as in \"*/15 9-17 * * mon-fri\"; or @hourly, @daily, @weekly, @monthly, @yearly or @reboot."`
	Run      resource.Command  `tend:"run" doc:"The command: a list of words, or one line for the shell."`
	User     string            `tend:"user" doc:"The name of the user who runs it."`
	Env      map[string]string `tend:"env" doc:"Variables for the job, such as PATH or MAILTO. Their values are not expanded."`

	accounts *account.Cache
}

func consistsOf(text, characters string) bool {
	return text != "" && strings.Trim(text, characters) == ""
}

// path gives a name that cron reads, which one with a dot is not, and that no package has.
func (c *cron) path() string {
	const longest = 100
	safe := strings.Map(func(r rune) rune {
		if strings.ContainsRune(lettersAndDigits+"_-", r) {
			return r
		}
		return '-'
	}, c.Label)
	if safe != c.Label || len(safe) > longest {
		safe = fmt.Sprintf("%.*s-%08x", longest, safe, textedit.Sum(c.Label)>>32)
	}
	return cronFolder + "/tend-" + safe
}

func (c *cron) Validate() error {
	var f textedit.Faults
	f.Refuse(c.State == present && c.Schedule == "", "schedule", "is required")
	f.Refuse(c.State == present && c.Run.IsZero(), "run", "is required")
	if c.Schedule != "" {
		problem := scheduleProblem(c.Schedule)
		f.Refuse(problem != "", "schedule", problem)
	}
	f.Refuse(c.Run.Script != "" && strings.TrimSpace(c.Run.Script) == "", "run", "must not be blank")
	f.Refuse(textedit.HasBreak(c.command()), "run", "must be one line, as cron knows no other; put a longer script in a file")
	f.Refuse(len(c.command()) > longestCronText, "run", fmt.Sprintf("is longer than the %d bytes that cron reads; put it in a file", longestCronText))
	f.Refuse(!consistsOf(c.User, lettersAndDigits+"_-.@$") || c.User[0] == '-' || consistsOf(c.User, "0123456789"), "user", "must be the name of a user")
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if !consistsOf(name, lettersAndDigits+"_") || consistsOf(name[:1], "0123456789") {
			f.Refuse(true, "env", fmt.Sprintf("%q is not the name of a variable", name))
			continue
		}
		line, ok := cronVariable(name, c.Env[name])
		f.Refuse(!ok, "env", name+" would be misread by cron: it ends with space, or has a quote where cron's own quotes go")
		f.Refuse(textedit.HasBreak(line) || len(line) > longestCronText, "env", fmt.Sprintf("%s must be one line of at most %d bytes", name, longestCronText))
	}
	return f.Err()
}

// cronVariable quotes a value only where it must. Cron has no escapes, and
// Debian's drops space at the end even within quotes.
func cronVariable(name, text string) (line string, ok bool) {
	ok = strings.TrimRight(text, " \t") == text && strings.TrimLeft(text, `"'`) == text
	if text != "" && strings.TrimLeft(text, " \t") == text {
		return name + "=" + text, ok
	}
	return name + `="` + text + `"`, ok && !strings.Contains(text, `"`)
}

// command gives the text from which cron makes the very command that was declared.
//
// An unescaped % ends it. Crons differ over \\ and \%, so those are only
// written within single quotes, where an empty pair of quotes can part them.
func (c *cron) command() string {
	text := strings.TrimLeft(strings.TrimRight(c.Run.Script, "\n"), " \t")
	if strings.Contains(text, `\\`) || strings.Contains(text, `\%`) || strings.HasSuffix(text, `\`) {
		text = `"$SHELL" -c ` + command.Quote(text)
	}
	for _, word := range c.Run.Argv {
		text += " " + command.Quote(word)
	}
	var out strings.Builder
	for i := range len(text) {
		if i > 0 && text[i-1] == '\\' && (text[i] == '\\' || text[i] == '%') {
			out.WriteString("''")
		}
		if text[i] == '%' {
			out.WriteByte('\\')
		}
		out.WriteByte(text[i])
	}
	return strings.TrimPrefix(out.String(), " ")
}

func (c *cron) content() string {
	lines := []string{fmt.Sprintf("# Managed by tend: cron %.200q", c.Label)}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		line, _ := cronVariable(name, c.Env[name])
		lines = append(lines, line)
	}
	job := append(strings.Fields(c.Schedule), c.User, c.command())
	return strings.Join(append(lines, strings.Join(job, " ")), "\n") + "\n"
}

func (c *cron) Relations() resource.Relations {
	r := ownFile(c.path(), c.State == absent)
	if c.State == present {
		r.Needs = append(r.Needs, resource.User(c.User))
		if len(c.Run.Argv) > 0 && strings.HasPrefix(c.Run.Argv[0], "/") {
			r.Follows = append(r.Follows, resource.Path(path.Clean(c.Run.Argv[0])))
		}
	}
	return r
}

func (c *cron) Watches() []resource.Watch { return []resource.Watch{{Path: c.path()}} }

func (c *cron) Scheduling() resource.Scheduling { return resource.Scheduling{Batch: safefile.Batch()} }

func (c *cron) entry(env *resource.Env) *safefile.Entry {
	return ownEntry(env, c.path(), c.State == present, c.content())
}

func (c *cron) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	plan, err := c.entry(env).Plan(ctx, env)
	if plan = briefly(plan, c.path()); err != nil || c.State == absent || len(plan.Changes) == 0 {
		return plan, err
	}
	if change := &plan.Changes[0]; change.To == c.path() && len(env.Secrets) == 0 {
		_, job, _ := strings.Cut(c.content(), "\n")
		change.Text = textedit.Diff("", job, 1)
	}
	// Cron would pass over the file, and tell only its own log.
	if _, err = c.accounts.LookupUser(ctx, c.User); errors.Is(err, account.ErrUnknown) {
		err = resource.Missing(err)
	}
	return plan, err
}

func (c *cron) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	return captureEntry(ctx, env, earlier, c.entry(env))
}

func (c *cron) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	plan, err := safefile.Restore(ctx, env, c.path(), prior)
	return briefly(plan, c.path()), err
}

func (c *cron) Withdraws() bool { return c.State == present }

func (c *cron) Withdraw(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	gone := *c
	gone.State = absent
	return gone.Check(ctx, env)
}
