package foreign

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"tend/internal/host/command"
	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/resource"
)

// invoke runs one of the manifest's operations, and gives its output.
func (i *instance) invoke(ctx context.Context, name string, op *operation) (output string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %s: %w", i.manifest.Type, name, err)
		}
	}()
	spec, err := i.invocation(op)
	if err != nil {
		return "", resource.Untouched(err)
	}
	if errors.Is(command.Check(ctx, spec), command.ErrNoProgram) && isFile(filepath.Join(spec.Dir, op.Executable)) {
		spec.Command.Argv[0] = filepath.Join(spec.Dir, op.Executable)
	}
	result, err := i.voice.execute(ctx, spec)
	if err != nil {
		return "", err
	}
	var warnings string
	if i.stderr, warnings = readTrace(result.Stderr); result.Code != 0 {
		status := result.Status()
		if meaning := i.manifest.ExitCodes[strconv.Itoa(result.Code)]; meaning != "" {
			status += " (" + oneLine(meaning) + ")"
		}
		if strings.TrimSpace(i.stderr) == "" {
			return "", i.voice.refusal(i.voice.explain(errors.New(status), ": ", result.Stdout))
		}
		return "", i.voice.refusal(i.voice.withStderr(errors.New(status), i.stderr))
	}
	if name == "set" || name == "delete" {
		i.voice.warn(warnings)
	}
	return result.Stdout, nil
}

func (i *instance) invocation(op *operation) (spec command.Spec, err error) {
	isRoot := os.Geteuid() == 0
	if needs := strings.ToLower(op.SecurityContext); needs == "elevated" && !isRoot || needs == "restricted" && isRoot {
		return spec, fmt.Errorf("it requires the security context %s", needs)
	}
	spec = command.Spec{Command: resource.Command{Argv: []string{op.Executable}}, Dir: filepath.Dir(i.manifest.path), Env: map[string]string{}}
	maps.Copy(spec.Env, i.Env)
	for _, arg := range op.Args {
		words, err := i.expand(decoded(resource.Data{JSON: string(arg)}))
		if err != nil {
			return spec, err
		}
		spec.Command.Argv = append(spec.Command.Argv, words...)
	}
	switch op.Input {
	case "stdin":
		spec.Stdin = strings.NewReader(encoded(i.desired) + "\n")
	case "env":
		err = setVariables(spec.Env, i.desired)
	}
	return spec, err
}

// expand gives the words that one item of an operation's args stands for.
func (i *instance) expand(arg value.Value) ([]string, error) {
	flag := func(key string) string { return at(arg, key).Str() }
	has := func(key string) bool { return !at(arg, key).IsNull() }
	switch {
	case arg.Kind() == value.StrKind:
		return []string{arg.Str()}, nil
	case has("whatIfArg"), has("jsonInputArg") && i.Properties.JSON == "" && !isTrue(at(arg, "mandatory")):
		return nil, nil
	case has("jsonInputArg") && i.voice.env.IsSecret("properties"):
		return nil, errors.New("it takes its properties on the command line, where any user could read the secret among them")
	case has("jsonInputArg"):
		return []string{flag("jsonInputArg"), encoded(i.desired)}, nil
	case has("resourceTypeArg"):
		return []string{flag("resourceTypeArg"), i.manifest.Type}, nil
	case has("resourceVersionArg"):
		return []string{flag("resourceVersionArg"), i.manifest.Version}, nil
	case has("resourcePathArg") && isTrue(at(arg, "includeQuotes")):
		return []string{flag("resourcePathArg"), `"` + i.manifest.path + `"`}, nil
	case has("resourcePathArg"):
		return []string{flag("resourcePathArg"), i.manifest.path}, nil
	}
	return nil, fmt.Errorf("tend does not know the argument %s", oneLine(encoded(arg)))
}

func setVariables(env map[string]string, properties value.Value) error {
	for name, v := range properties.All() {
		items := []value.Value{v}
		if v.Kind() == value.ListKind {
			items = v.Items()
		}
		texts := make([]string, len(items))
		for at, item := range items {
			if texts[at] = plain(item); data.IsKeyed(item) || item.Kind() == value.ListKind {
				return fmt.Errorf("it takes its properties in the environment, so %s must be a scalar or a list of them", name.Str())
			}
		}
		if !v.IsNull() {
			env[name.Str()] = strings.Join(texts, ",")
		}
	}
	return nil
}

// readTrace gives standard error with the JSON of its messages unwrapped and the chatter left out, and the warnings alone.
func readTrace(stderr string) (all, warnings string) {
	var kept, warned strings.Builder
	for line := range strings.Lines(stderr) {
		var trace struct {
			Error, Warn, Info, Debug, Trace string
			Level, Message                  string
			Fields                          struct{ Message string }
		}
		_ = json.Unmarshal([]byte(line), &trace) // Any other line is plain text.
		switch message, level := cmp.Or(trace.Fields.Message, trace.Message), strings.ToLower(trace.Level); {
		case trace.Error != "" || level == "error":
			kept.WriteString(cmp.Or(trace.Error, message) + "\n")
		case trace.Warn != "" || strings.HasPrefix(level, "warn"):
			kept.WriteString(cmp.Or(trace.Warn, message) + "\n")
			warned.WriteString(cmp.Or(trace.Warn, message) + "\n")
		case trace.Info+trace.Debug+trace.Trace+level == "":
			kept.WriteString(line)
		}
	}
	return kept.String(), warned.String()
}
