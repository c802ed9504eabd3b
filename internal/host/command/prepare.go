package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tend/internal/base/pathname"
	"tend/internal/host/account"
	"tend/internal/host/safepath"
)

const (
	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	shell       = "/bin/sh"
)

// Check reports, without running anything, why a command could not start now.
func Check(ctx context.Context, spec Spec) error {
	_, err := prepare(ctx, spec)
	return err
}

// prepare settles who runs which program, where, and with what environment.
func prepare(ctx context.Context, spec Spec) (*exec.Cmd, error) {
	if spec.Command.IsZero() {
		return nil, errors.New("the command is empty")
	}
	cmd := &exec.Cmd{
		Path:        shell,
		Args:        []string{"sh", "-c", "--", spec.Command.Script},
		Dir:         cmp.Or(spec.Dir, "/"),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if !spec.Outlast {
		cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	}
	env := inherited()
	var err error
	if spec.User != "" {
		if cmd.SysProcAttr.Credential, err = become(ctx, spec.User, env); err != nil {
			return nil, err
		}
	}
	if err := checkDir(cmd.Dir); err != nil {
		return nil, err
	}
	env["PATH"], env["PWD"] = withSystemFolders(cmp.Or(env["PATH"], defaultPath)), cmd.Dir
	maps.Copy(env, spec.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !IsVariableName(name) {
			return nil, fmt.Errorf("%q cannot name an environment variable", name)
		}
		cmd.Env = append(cmd.Env, name+"="+env[name])
	}
	if len(spec.Command.Argv) > 0 {
		cmd.Args = spec.Command.Argv
		cmd.Path, err = findProgram(cmd.Args[0], cmd.Dir, env["PATH"])
	}
	if spec.Umask != "" {
		// Go cannot set a child's umask alone.
		cmd.Path, cmd.Args = shell, slices.Concat([]string{"sh", "-c", `umask "$0" && exec "$@"`, spec.Umask, cmd.Path}, cmd.Args[1:])
	}
	return cmd, err
}

// withSystemFolders adds what cron and su leave off a PATH. dpkg, for one, refuses to run without them.
func withSystemFolders(searchPath string) string {
	for _, folder := range []string{"/usr/local/sbin", "/usr/sbin", "/sbin"} {
		if !slices.Contains(filepath.SplitList(searchPath), folder) {
			searchPath += ":" + folder
		}
	}
	return searchPath
}

// IsVariableName reports whether an environment can hold a variable of that name.
func IsVariableName(name string) bool { return name != "" && !strings.ContainsAny(name, "=\x00") }

func inherited() map[string]string {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); name != "" && !isPrivate(name) {
			env[name] = value
		}
	}
	return env
}

// isPrivate reports whether a variable is meant for tend alone.
func isPrivate(name string) bool {
	switch name {
	case "NOTIFY_SOCKET", "LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES", "WATCHDOG_PID", "WATCHDOG_USEC",
		"INVOCATION_ID", "JOURNAL_STREAM", "CREDENTIALS_DIRECTORY", "SYSTEMD_EXEC_PID", "OLDPWD":
		return true
	}
	return strings.HasPrefix(name, "TEND_") && name != "TEND_STATE_DIR"
}

// isPublic reports whether another user may see a variable.
func isPublic(name string) bool {
	return name == "PATH" || name == "TZ" || name == "LANG" || name == "LANGUAGE" || strings.HasPrefix(name, "LC_")
}

// become fits env to a user, and gives the ids to take on, or nil if tend already has them.
func become(ctx context.Context, nameOrID string, env map[string]string) (*syscall.Credential, error) {
	user, err := account.LookupUser(ctx, nameOrID)
	if err != nil {
		return nil, err
	}
	if user.Name == "" {
		// Any group chosen for it would be a guess at its rights.
		return nil, fmt.Errorf("user %d %w", user.UID, account.ErrUnknown)
	}
	env["HOME"], env["USER"], env["LOGNAME"] = cmp.Or(user.Home, "/"), user.Name, user.Name
	if user.UID == os.Geteuid() {
		return nil, nil
	}
	maps.DeleteFunc(env, func(name, _ string) bool {
		return !isPublic(name) && name != "HOME" && name != "USER" && name != "LOGNAME"
	})
	groups, err := user.Groups(ctx)
	if err != nil {
		return nil, err
	}
	credential := &syscall.Credential{Uid: uint32(user.UID), Gid: uint32(user.GID)}
	for _, gid := range groups {
		credential.Groups = append(credential.Groups, uint32(gid))
	}
	return credential, nil
}

func checkDir(dir string) error {
	if err := safepath.Vet(dir); err != nil {
		return fmt.Errorf("working directory: %w", err)
	}
	info, err := os.Stat(dir)
	switch {
	case pathname.IsAbsent(err):
		return fmt.Errorf("working directory %q %w", dir, ErrNoDir)
	case err != nil:
		return fmt.Errorf("working directory: %w", err)
	case !info.IsDir():
		return fmt.Errorf("working directory %q is not a directory", dir)
	}
	return nil
}

// holdDir keeps another user from swapping the working directory for a link, before
// a command that has our rights has entered it. Call release once the command has started.
func holdDir(cmd *exec.Cmd) (release func(), err error) {
	if cmd.Dir == "/" || cmd.SysProcAttr.Credential != nil {
		return func() {}, nil
	}
	held, err := safepath.Hold(cmd.Dir)
	if err != nil {
		return nil, fmt.Errorf("working directory: %w", err)
	}
	named := cmd.Dir
	cmd.Dir = held.Name
	return func() {
		cmd.Dir = named
		held.Release()
	}, nil
}

// findProgram searches the command's PATH, not tend's. Relative entries are
// skipped, so that a file in the working directory cannot pose as a system program.
func findProgram(name, dir, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		full := name
		if !filepath.IsAbs(name) {
			full = dir + "/" + name
		}
		if _, err := os.Stat(full); pathname.IsAbsent(err) {
			return "", fmt.Errorf("program %q %w", name, ErrNoProgram)
		}
		return name, nil
	}
	for _, folder := range filepath.SplitList(searchPath) {
		candidate := filepath.Join(folder, name)
		if !filepath.IsAbs(candidate) {
			continue
		}
		if info, err := os.Stat(candidate); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("program %q %w in PATH (%s)", name, ErrNoProgram, searchPath)
}

// startError names the likely cause where the kernel's own word for it misleads.
func startError(cmd *exec.Cmd, spec Spec, err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return fmt.Errorf("start %q: %w", cmd.Args[0], err)
	}
	hint := ""
	switch {
	case errno == syscall.ENOENT:
		return fmt.Errorf("the interpreter of %q %w%s", cmd.Path, ErrNoProgram, firstLineHint(cmd))
	case errno == syscall.EPERM && cmd.SysProcAttr.Credential != nil:
		hint = fmt.Sprintf(" (running as user %q needs root)", spec.User)
	case errno == syscall.EACCES:
		hint = fmt.Sprintf(" (its user must be able to execute it, and to enter %q)", cmd.Dir)
	case errno == syscall.ENOEXEC:
		hint = " (a script needs a #! line)"
	case errno == syscall.E2BIG:
		hint = " (Linux limits a script, an argument or a variable to 128 KiB)"
	case errno == syscall.EINVAL:
		hint = " (an argument may hold a NUL byte)"
	}
	return fmt.Errorf("start %q: %w%s", cmd.Path, errno, hint)
}

// firstLineHint quotes a script's #! line, so that a carriage return in it shows.
func firstLineHint(cmd *exec.Cmd) string {
	const kernelReads = 256
	path := cmd.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(cmd.Dir, path)
	}
	file, err := safepath.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, kernelReads)) // What cannot be read gives no hint.
	if line, _, _ := strings.Cut(string(start), "\n"); strings.HasPrefix(line, "#!") {
		return fmt.Sprintf(" (its first line is %q)", line)
	}
	return ""
}
