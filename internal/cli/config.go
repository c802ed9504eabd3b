package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"

	"tend/internal/model/data"
	"tend/internal/model/diag"
)

// configDir gives tend's config folder for this user, or "" if there is none.
func configDir() string {
	if os.Geteuid() == 0 {
		return "/etc/tend"
	}
	base, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(base, "tend")
}

// withConfigFile puts the config file's settings before the command's own flags,
// so that those override single values and add to the repeated ones.
func withConfigFile(args []string, parsed *kong.Context, path string) ([]string, error) {
	if isOverSSH(parsed) {
		return args, nil // Each host reads its own.
	}
	if parsed.Command() == "version" {
		return args, nil // It must answer even if the file is of a newer tend.
	}
	if path == "" {
		// The folder may be out of reach, as when sudo leaves HOME at another user's.
		path = filepath.Join(configDir(), "config.toml")
		if _, err := os.Stat(path); err != nil || configDir() == "" {
			return args, nil //nolint:nilerr // There need be no default file.
		}
	}
	settings, err := readSettings(path)
	if err != nil {
		return nil, err
	}
	if len(settings) == 0 {
		return args, nil
	}
	known, err := settingNames()
	if err != nil {
		return nil, err
	}
	settings = withoutSections(settings, known)
	var added []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		name := strings.ReplaceAll(key, "_", "-")
		if !slices.Contains(known, name) {
			unknown := diag.Diagnostic{Message: fmt.Sprintf("no setting is named %q", key), Hint: diag.DidYouMean(name, known)}
			return nil, fmt.Errorf("%s: %s", path, unknown)
		}
		if takesFromFile(parsed, name) {
			added = append(added, flagsFor(name, settings[key])...)
		}
	}
	return slices.Insert(slices.Clone(args), afterCommand(args, parsed), added...), nil
}

// readSettings leaves the values loosely typed: the flags that they become check them.
func readSettings(path string) (settings map[string]any, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config file: %w", err)
	}
	// This decoder names the cause of a fault, and keeps to the limits of a data file.
	if _, err := data.TOML.Decode(path, string(text)); err != nil {
		return nil, err
	}
	err = toml.Unmarshal([]byte(data.Clean(string(text))), &settings)
	return settings, err
}

// withoutSections spells url in [splunk] as splunk-url. A table that is itself a setting, such as label, stays one.
func withoutSections(settings map[string]any, known []string) map[string]any {
	flat := map[string]any{}
	for key, setting := range settings {
		section, isTable := setting.(map[string]any)
		if !isTable || slices.Contains(known, strings.ReplaceAll(key, "_", "-")) {
			flat[key] = setting
			continue
		}
		for name, setting := range section {
			flat[key+"-"+name] = setting
		}
	}
	return flat
}

// settingNames lists what a config file may set: the state folder, and the daemon's flags.
func settingNames() ([]string, error) {
	parser, err := newParser(&runCommand{}, kong.NoDefaultHelp())
	if err != nil {
		return nil, err
	}
	names := []string{"state-dir"}
	for _, flag := range parser.Model.Flags {
		names = append(names, flag.Name)
	}
	return names, nil
}

// takesFromFile reports whether the command has the flag, and nothing that outranks the file has set it.
func takesFromFile(parsed *kong.Context, name string) bool {
	// Only these commands are about this node. Others have flags of the same names with other meanings, such as the secret of git's webhook.
	command, _, _ := strings.Cut(parsed.Command(), " ")
	if name != "state-dir" && !slices.Contains([]string{"run", "apply", "plan", "check", "graph", "facts", "secret"}, command) {
		return false
	}
	for _, flag := range parsed.Flags() {
		if flag.Name != name {
			continue
		}
		given := slices.ContainsFunc(parsed.Path, func(step *kong.Path) bool { return step.Flag == flag })
		inEnvironment := slices.ContainsFunc(flag.Envs, func(variable string) bool { return os.Getenv(variable) != "" })
		return flag.IsCumulative() || !given && !inEnvironment
	}
	return false
}

func flagsFor(name string, setting any) []string {
	var flags []string
	switch setting := setting.(type) {
	case map[string]any:
		for key, item := range setting {
			flags = append(flags, fmt.Sprintf("--%s=%s=%v", name, key, item))
		}
	case []any:
		for _, item := range setting {
			flags = append(flags, fmt.Sprintf("--%s=%v", name, item))
		}
	default:
		flags = append(flags, fmt.Sprintf("--%s=%v", name, setting))
	}
	return flags
}

// afterCommand gives the index in args that follows the command's last word.
func afterCommand(args []string, parsed *kong.Context) int {
	index := 0
	for _, step := range parsed.Path {
		if step.Command != nil {
			index = len(args) - len(step.Remainder())
		}
	}
	return index
}
