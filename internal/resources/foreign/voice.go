package foreign

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"tend/internal/base/style"
	"tend/internal/host/command"
	"tend/resource"
)

// voice passes on what a module says. If its resource has a secret it passes on
// nothing, since a module may spell the secret in any way, or show an earlier one.
type voice struct {
	env    *resource.Env
	secret bool
}

// explain adds the end of some of the module's words to err.
func (v voice) explain(err error, label, words string) error {
	switch words = command.LastWords(words); {
	case words == "":
		return err
	case v.secret:
		words = "(secret)"
	}
	return fmt.Errorf("%w%s%s", err, label, words)
}

func (v voice) withStderr(err error, stderr string) error {
	return v.explain(err, "; standard error: ", stderr)
}

func (v voice) warn(words string) {
	if !v.secret && words != "" {
		v.env.Log.Warn("the module warns", "text", command.LastWords(words))
	}
}

// refusal is for a failure that the module reports. In a plan, that may be for lack of what an earlier resource would make.
func (v voice) refusal(err error) error {
	if v.env.DryRun {
		return resource.Missing(err)
	}
	return err
}

func (v voice) shown(changes []resource.Change) (shown []resource.Change) {
	const most = 50
	if v.secret && len(changes) > 0 {
		return []resource.Change{reported("(secret)")}
	}
	for _, c := range changes[:min(len(changes), most)] {
		shown = append(shown, resource.Change{Field: oneLine(c.Field), From: oneLine(c.From), To: oneLine(c.To), Text: c.Text})
	}
	if len(changes) > most {
		shown = append(shown, reported(fmt.Sprint(len(changes)-most, " more")))
	}
	return shown
}

// reported is a change of which there are only words, if that.
func reported(words string) resource.Change {
	if words == "" {
		return resource.Change{Field: "module", To: "reports a change"}
	}
	return resource.Change{Field: "module", To: "reports: " + words}
}

func oneLine(text string) string {
	const longest = 200
	text = style.Clip(text, longest)
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "\n", `\n`))
}

// unchanged stands for a line between two changes.
const unchanged = "…\n"

// differing gives only the lines that differ, or nil. The others may hold some other resource's secret.
func differing(before, after string) *resource.Text {
	edits := udiff.Lines(before, after)
	if len(edits) == 0 {
		return nil
	}
	var old, changed strings.Builder
	end := edits[0].Start
	for _, edit := range edits {
		between := strings.Repeat(unchanged, strings.Count(before[end:edit.Start], "\n"))
		old.WriteString(between + before[edit.Start:edit.End])
		changed.WriteString(between + edit.New)
		end = edit.End
	}
	return &resource.Text{Before: old.String(), After: changed.String(), Skipped: strings.Count(before[:edits[0].Start], "\n")}
}
