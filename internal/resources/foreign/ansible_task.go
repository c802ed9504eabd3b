package foreign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/host/command"
	"tend/internal/model/value"
	"tend/resource"
)

// pythonLauncher runs a new-style module. Its own folder stays off the path, where
// a sibling such as tempfile.py would shadow Python's. The two globals let it respawn.
const pythonLauncher = `import sys
sys.path = [p for p in sys.path if p]
import os, runpy
name, file = sys.argv[1:3]
sys.path[:0] = sys.argv[3:]
sys.argv = [file]
import ansible.module_utils
if name:
    _module_fqn, _modlib_path = name, file[:file.rindex("/" + name.replace(".", "/"))]
    runpy.run_module(name, dict(_module_fqn=name, _modlib_path=_modlib_path), "__main__", True)
else:
    ansible.module_utils.__path__.append(os.path.join(os.path.dirname(os.path.dirname(file)), "module_utils"))
    runpy.run_path(file, run_name="__main__")
`

// task is an Ansible module that has been located.
type task struct {
	*ansible
	voice  voice
	python string
	file   string
	source string
	// importName is empty for a module beside the program.
	importName string
}

func (t *task) errorf(err error) error { return fmt.Errorf("module %s: %w", t.name(), err) }

func (*task) outputs(result string) any { return ansibleOutputs{resource.Data{JSON: result}} }

func (t *task) rehearse(ctx context.Context) (answer, error) {
	trusted := isNewStyle(t.source) && claimsCheckMode(t.source)
	if t.DryRun != nil {
		trusted = *t.DryRun
	}
	if !trusted {
		return answer{}, errNoRehearsal
	}
	return t.ask(ctx, true)
}

// claimsCheckMode is false for a module that says it has none. That would skip itself, but only after its first lines have run.
func claimsCheckMode(source string) bool {
	return slices.ContainsFunc(strings.Split(source, "supports_check_mode")[1:], func(rest string) bool {
		return !strings.HasPrefix(strings.TrimLeft(rest, ` =:"'`), "False")
	})
}

func (t *task) perform(ctx context.Context) (answer, error) { return t.ask(ctx, false) }

func (t *task) ask(ctx context.Context, checkMode bool) (a answer, err error) {
	result, err := t.start(ctx, value.Map(append(t.arguments(),
		value.Field("_ansible_check_mode", value.Bool(checkMode)),
		value.Field("_ansible_diff", value.Bool(!t.voice.secret)),
		// Otherwise each check sends its arguments to syslog.
		value.Field("_ansible_no_log", value.Bool(true)),
		value.Field("_ansible_module_name", value.Str(t.name())),
	)...))
	if err == nil {
		a, err = t.read(result, checkMode)
	}
	if err != nil {
		err = t.errorf(err)
	}
	return a, err
}

// start gives the module its arguments in the way that its style asks for.
func (t *task) start(ctx context.Context, args value.Value) (command.Result, error) {
	spec, text := command.Spec{Env: t.Env}, encoded(args)
	switch {
	case isBinary(t.source):
	case isNewStyle(t.source):
		spec.Command.Argv = append([]string{t.python, "-B", "-c", pythonLauncher, t.importName, t.file}, t.collectionFolders()...)
		spec.Stdin = strings.NewReader(`{"ANSIBLE_MODULE_ARGS":` + text + "}")
		return t.voice.execute(ctx, spec)
	case strings.Contains(t.source, "<<INCLUDE_ANSIBLE_MODULE_"):
		return command.Result{}, resource.Untouched(errors.New("it has a marker for Ansible to replace, which tend does not do"))
	case !strings.Contains(t.source, "WANT_JSON"):
		text = shellPairs(args)
	}
	var err error
	if spec.Command.Argv, err = launcher(t.file, t.source, t.python); err != nil {
		return command.Result{}, resource.Untouched(err)
	}
	file, err := privateFile(text)
	if err != nil {
		return command.Result{}, resource.Untouched(fmt.Errorf("cannot hand it its arguments: %w", err))
	}
	defer file.Close()
	spec.Command.Argv = append(spec.Command.Argv, file.Name())
	return t.voice.execute(ctx, spec)
}

// shellPairs is for an old-style module, which may give the text to a shell. So a key is quoted too, where it needs to be.
func shellPairs(args value.Value) string {
	var out strings.Builder
	for key, v := range args.All() {
		name, text := key.Str(), plain(v)
		if v.Kind() == value.BoolKind {
			text = strings.ToUpper(text[:1]) + text[1:]
		}
		if !isIdentifier(name) {
			name = command.Quote(name)
		}
		fmt.Fprintf(&out, "%s=%s ", name, command.Quote(text))
	}
	return out.String()
}

// privateFile makes a file that is on no disk, that only this user can open, and that no crash leaves behind.
func privateFile(text string) (*os.File, error) {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return nil, err
	}
	fd, err := unix.MemfdCreate("args", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), fmt.Sprintf("/proc/%s/fd/%d", self, fd))
	if err = file.Chmod(0o600); err == nil {
		_, err = file.WriteString(text)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
