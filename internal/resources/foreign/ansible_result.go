package foreign

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tend/internal/host/command"
	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/resource"
)

// read maps what a module printed onto an answer or a failure.
func (t *task) read(ended command.Result, checkMode bool) (answer, error) {
	result := firstObject(ended.Stdout)
	failed, code := at(result, "failed"), plain(at(result, "rc"))
	switch {
	case result.IsNull():
		err := t.voice.explain(fmt.Errorf("it gave no JSON object (%s)", ended.Status()), "; standard output: ", ended.Stdout)
		if strings.Contains(ended.Stderr, "ModuleNotFoundError") {
			err = t.voice.refusal(err)
		}
		return answer{}, t.voice.withStderr(err, ended.Stderr)
	case isTrue(failed) || failed.IsNull() && (code != "" && code != "0" || ended.Code != 0):
		err := t.voice.explain(errors.New("it failed"), ": ", cmp.Or(plain(at(result, "msg")), ended.Status()))
		return answer{}, t.voice.refusal(t.voice.withStderr(err, plain(at(result, "stderr"))+"\n"+ended.Stderr))
	case checkMode && isTrue(at(result, "skipped")):
		return answer{}, errNoRehearsal
	}
	if !checkMode {
		for _, warning := range at(result, "warnings").Items() {
			t.voice.warn(plain(warning))
		}
	}
	a := answer{result: encoded(value.Map(without(result, "changed", "failed", "diff", "invocation", "warnings", "deprecations")...))}
	if isTrue(at(result, "changed")) {
		if a.changes = changesIn(at(result, "diff")); len(a.changes) == 0 {
			a.changes = []resource.Change{reported(plain(at(result, "msg")))}
		}
	}
	return a, nil
}

// firstObject gives the JSON object that begins a line, whatever lines surround it, or null.
func firstObject(output string) value.Value {
	start := 0
	for line := range strings.Lines(output) {
		if strings.HasPrefix(strings.TrimSpace(line), "{") {
			break
		}
		start += len(line)
	}
	var text json.RawMessage
	if json.NewDecoder(strings.NewReader(output[start:])).Decode(&text) != nil {
		return value.Null()
	}
	object, _ := data.JSON.Decode("", string(text)) // It is null for what no value can hold.
	return object
}

// isTrue also takes the spellings that modules in shell give.
func isTrue(v value.Value) bool {
	return slices.Contains([]string{"true", "yes", "1"}, strings.ToLower(plain(v)))
}

// changesIn takes one diff, or a list of them.
func changesIn(diff value.Value) (changes []resource.Change) {
	for _, item := range diff.Items() {
		changes = append(changes, changesIn(item)...)
	}
	before, after := at(diff, "before"), at(diff, "after")
	if data.IsKeyed(before) || data.IsKeyed(after) {
		for _, entry := range value.Map(slices.Concat(before.Entries(), after.Entries())...).Entries() {
			key := entry.Key.Str()
			if from, to := plain(at(before, key)), plain(at(after, key)); from != to {
				changes = append(changes, resource.Change{Field: cmp.Or(key, "state"), From: from, To: to})
			}
		}
	} else if text := differing(plain(before), plain(after)); text != nil {
		where := strings.TrimSuffix(plain(at(diff, "after_header")), " (content)")
		changes = append(changes, resource.Change{Field: "content", To: "of " + cmp.Or(where, "its target"), Text: text})
	}
	if prepared := plain(at(diff, "prepared")); prepared != "" {
		change := reported("")
		change.Text = &resource.Text{After: strings.TrimRight(prepared, "\n") + "\n"}
		changes = append(changes, change)
	}
	return changes
}
